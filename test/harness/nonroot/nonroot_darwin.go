package nonroot

import "testing"

func rerun(t *testing.T, _, _ []string) { t.Skip("on macOS, run the tests as an ordinary user") }
