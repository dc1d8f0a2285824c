package check

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/check/endstate"
	"github.com/ctrldev/ctrldev/internal/trace"
)

// usersMark is a label and an annotation that stand for the user's own. Others may be the manager's, or a conversion's, to remove.
const usersMark = "ctrldev.dev/kept"

// losses returns the values outside the metadata, and the usersMark, that an object had and no longer has.
// What was added, as by a default, is no loss.
func losses(before, after *unstructured.Unstructured) []trace.Change {
	return slices.DeleteFunc(trace.Diff(before.Object, after.Object), func(c trace.Change) bool {
		reordered := strings.Contains(c.Path, "[*].")
		// Go leaves out a field that is empty, and reads it back the same. That does not go for an item.
		omitted := c.New == nil && isEmpty(c.Old) && !strings.HasSuffix(c.Path, "]")
		return c.Old == nil || endstate.Within(c.Path, "metadata") && !strings.Contains(c.Path, usersMark) || reordered || omitted || respelled(c.Old, c.New)
	})
}

// droppedZeros returns each 0 and false that is gone. Only the manager knows whether that means the same, so it is no sure loss.
func droppedZeros(before, after *unstructured.Unstructured) []trace.Change {
	return slices.DeleteFunc(trace.Diff(before.Object, after.Object), func(c trace.Change) bool {
		return c.New != nil || !slices.Contains([]string{"0", "false"}, trace.ValueText(c.Old)) || strings.HasSuffix(c.Path, "]") ||
			endstate.Within(c.Path, "metadata") || endstate.Within(c.Path, "status")
	})
}

func describeZero(c trace.Change, when string) string {
	return fmt.Sprintf("%s: %s is dropped %s, which is a loss unless leaving it out means the same", c.Path, trace.ValueText(c.Old), when)
}

func isEmpty(value any) bool {
	return slices.Contains([]string{`""`, "0", "false", "{}", "[]"}, trace.ValueText(value))
}

// respelled reports whether two values are the same quantity, duration or time.
func respelled(a, b any) bool {
	x, y := fmt.Sprint(a), fmt.Sprint(b)
	return x == y || (isAmount(a) || isAmount(b)) && sameAs(x, y, resource.ParseQuantity, resource.Quantity.Equal) ||
		sameAs(x, y, time.ParseDuration, func(a, b time.Duration) bool { return a == b }) ||
		sameAs(x, y, func(text string) (time.Time, error) { return time.Parse(time.RFC3339, text) }, time.Time.Equal)
}

// isAmount is false of text without a unit, such as 1.10, which may be a version.
func isAmount(value any) bool {
	text, isText := value.(string)
	return !isText || strings.TrimRightFunc(text, unicode.IsLetter) != text
}

func sameAs[T any](a, b string, parse func(string) (T, error), equal func(T, T) bool) bool {
	x, errX := parse(a)
	y, errY := parse(b)
	return errX == nil && errY == nil && equal(x, y)
}

func describeLoss(c trace.Change) string {
	if c.New == nil {
		return c.Path + " is lost"
	}
	return c.Path + " changes"
}
