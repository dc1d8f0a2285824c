package protocrd

import (
	"fmt"
	"math/big"
	"strings"
)

// decimalPattern returns a regular expression for the integers from least to most, written without a plus
// sign or leading zeros. It is how a schema bounds a number in a string: a CEL rule would count against
// the CRD's budget, which a list of such numbers exhausts.
func decimalPattern(least, most *big.Int) string {
	var choices []string
	if most.Sign() >= 0 {
		from := least
		if least.Sign() < 0 {
			from = new(big.Int)
		}
		choices = naturals(from.String(), most.String())
	}
	if least.Sign() < 0 {
		from := big.NewInt(1)
		if most.Sign() < 0 {
			from.Neg(most)
		}
		choices = append(choices, "-"+either(naturals(from.String(), new(big.Int).Neg(least).String())))
	}
	return either(choices)
}

func naturals(least, most string) []string {
	if len(least) == len(most) {
		return sameLength(least, most)
	}
	choices := sameLength(least, strings.Repeat("9", len(least)))
	if len(most)-len(least) > 1 {
		choices = append(choices, "[1-9]"+anyDigits(len(least), len(most)-2))
	}
	return append(choices, sameLength("1"+strings.Repeat("0", len(most)-1), most)...)
}

// sameLength splits a range at its first digit: the lowest and the highest may be followed by only some numbers, those between by any.
func sameLength(least, most string) (choices []string) {
	if least == most {
		return []string{least}
	}
	low, high, rest := least[0], most[0], len(least)-1
	if low == high {
		return []string{string(low) + either(sameLength(least[1:], most[1:]))}
	}
	zeros, nines := strings.Repeat("0", rest), strings.Repeat("9", rest)
	if least[1:] != zeros {
		choices = append(choices, string(low)+either(sameLength(least[1:], nines)))
		low++
	}
	if most[1:] != nines {
		choices = append(choices, string(high)+either(sameLength(zeros, most[1:])))
		high--
	}
	switch {
	case low == high:
		choices = append(choices, string(low)+anyDigits(rest, rest))
	case low == '0' && high == '9':
		choices = append(choices, anyDigits(rest+1, rest+1))
	case low < high:
		choices = append(choices, fmt.Sprintf("[%c-%c]%s", low, high, anyDigits(rest, rest)))
	}
	return choices
}

func anyDigits(fewest, most int) string {
	switch {
	case fewest != most:
		return fmt.Sprintf(`\d{%d,%d}`, fewest, most)
	case most > 1:
		return fmt.Sprintf(`\d{%d}`, most)
	}
	return strings.Repeat(`\d`, most)
}

func either(choices []string) string {
	if len(choices) == 1 {
		return choices[0]
	}
	return "(" + strings.Join(choices, "|") + ")"
}
