package protocrd

import (
	"math/big"
	"math/rand/v2"
	"regexp"
	"testing"
)

func TestDecimalPatternMatchesExactlyItsRange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	number := func() *big.Int {
		n := new(big.Int).SetUint64(random.Uint64() >> random.IntN(65))
		if random.IntN(3) == 0 {
			n.Exp(big.NewInt(10), big.NewInt(random.Int64N(19)), nil).Sub(n, big.NewInt(random.Int64N(2)))
		}
		if random.IntN(3) == 0 {
			n.Neg(n)
		}
		return n
	}
	for range 500 {
		least, most := number(), number()
		if least.Cmp(most) > 0 {
			least, most = most, least
		}
		pattern := regexp.MustCompile("^" + decimalPattern(least, most) + "$")
		for range 100 {
			// Near a bound, where the digits must be told apart, or anywhere.
			n := []*big.Int{least, most, number()}[random.IntN(3)]
			n = new(big.Int).Add(n, big.NewInt((random.Int64N(3)-1)*(1+random.Int64()>>random.IntN(64)/2)))
			if want := n.Cmp(least) >= 0 && n.Cmp(most) <= 0; pattern.MatchString(n.String()) != want {
				t.Fatalf("%s, for %d to %d, is wrong about %d", pattern, least, most, n)
			}
			if pattern.MatchString("0"+n.String()) || pattern.MatchString("-0") || pattern.MatchString("") {
				t.Fatalf("%s admits another spelling of %d", pattern, n)
			}
		}
	}
}
