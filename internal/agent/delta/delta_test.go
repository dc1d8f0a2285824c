package delta_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ctrldev/ctrldev/internal/agent/delta"
)

func roundTrip(t *testing.T, base, target []byte) (size int) {
	t.Helper()
	var packed bytes.Buffer
	if err := delta.Write(&packed, base, target); err != nil {
		t.Fatal(err)
	}
	size = packed.Len()
	if got, err := delta.Apply(base, &packed); err != nil || !bytes.Equal(got, target) {
		t.Fatalf("from %d bytes to %d, got %d other bytes (%v)", len(base), len(target), len(got), err)
	}
	return size
}

func noise(random *rand.Rand, size int) []byte {
	text := make([]byte, size)
	for i := range text {
		text[i] = byte(random.Uint32())
	}
	return text
}

func TestAnyEditComesBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		base := noise(random, random.IntN(1<<random.IntN(13)))
		target := slices.Clone(base)
		for range random.IntN(5) {
			at := random.IntN(len(target) + 1)
			target = slices.Replace(target, at, at+random.IntN(len(target)-at+1), noise(random, random.IntN(200))...)
		}
		roundTrip(t, base, target)
	}
}

func TestMovedCodeIsSmall(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	base := noise(random, 1<<20)
	target := slices.Insert(slices.Clone(base), 1000, noise(random, 37)...)
	for at := 2000; at < len(target); at += 100 {
		target[at] += 37
	}
	if size := roundTrip(t, base, target); size > len(target)/50 {
		t.Errorf("the delta has %d bytes", size)
	}
}

func TestDamageIsRefused(t *testing.T) {
	base := noise(rand.New(rand.NewPCG(5, 6)), 4096)
	var packed bytes.Buffer
	if err := delta.Write(&packed, base, base); err != nil {
		t.Fatal(err)
	}
	if _, err := delta.Apply(base[:100], bytes.NewReader(packed.Bytes())); !errors.Is(err, delta.ErrDamaged) {
		t.Errorf("with a shorter base: %v", err)
	}
	if _, err := delta.Apply(base, bytes.NewReader(packed.Bytes()[:packed.Len()/2])); err == nil {
		t.Error("half of a delta was applied")
	}
}
