package cover

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestMerging(t *testing.T) {
	merged := profile{}
	for _, text := range []string{
		"mode: set\nm/kept.go:1.1,2.1 1 1\nm/kept.go:3.1,4.1 2 0\nm/kept.go:5.1,6.1 4 0\nm/edited.go:1.1,2.1 1 1\n",
		"mode: atomic\nm/kept.go:1.1,2.1 1 0\nm/kept.go:3.1,4.1 2 7\nm/kept.go:5.1,6.1 4 0\nm/edited.go:2.1,3.1 3 0\nm/zz_ctrldev_cover.go:1.1,2.1 9 1\n",
	} {
		file := filepath.Join(t.TempDir(), "profile")
		if err := errors.Join(os.WriteFile(file, []byte(text), 0o600), merged.read(file)); err != nil {
			t.Fatal(err)
		}
	}
	const want = "mode: set\nm/edited.go:2.1,3.1 3 0\nm/kept.go:1.1,2.1 1 1\nm/kept.go:3.1,4.1 2 1\nm/kept.go:5.1,6.1 4 0\n"
	if text, percent := merged.format(); string(text) != want || percent != 30 {
		t.Errorf("%v%% in\n%s", percent, text)
	}
}
