package build

import (
	_ "embed"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"

	"github.com/ctrldev/ctrldev/internal/build/divert"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/state"
)

// CoverVariable names the directory in which a manager that was built with Options.Cover keeps its counters.
const CoverVariable = "CTRLDEV_INTERNAL_COVER_DIR"

// AddedFiles starts the names of the files that ctrldev adds to a main package.
const AddedFiles = "zz_ctrldev"

//go:embed cover.go.txt
var coverHook []byte

// coverTool runs Go's tools as they are. The one for coverage knows nothing of overlays, so it is given the added files' real paths.
// They are then compiled without its counters: some of their code runs before the package has a number, and would count for another.
const coverTool = `#!/bin/sh
case $1 in */cover) ;; *) exec "$@" ;; esac
work=
for word; do
	shift
	case $word in
	*/coveroutfiles.txt) work=${word%/*} ;;
	*/` + AddedFiles + `*.go) word=${0%/*}/${word##*/} ;;
	esac
	set -- "$@" "$word"
done
"$@" || exit
for word; do
	name=${word##*/}
	case $name in ` + AddedFiles + `*.go) cat "$word" >"$work/${name%.go}.cover.go" || exit ;; esac
done
`

// coverFlags instrument the project's own packages. Their overlay takes the place of divert's, whose file must have been written.
func (o Options) coverFlags(packages []string) ([]string, error) {
	if usersOverlay() {
		return nil, failure.Usage("--cover needs an overlay of its own, and GOFLAGS has one")
	}
	const hook = AddedFiles + "_cover.go"
	added := map[string]string{}
	for _, pkg := range packages {
		if added[filepath.Join(pkg, hook)] = filepath.Join(o.Dir, hook); o.OnHost {
			added[filepath.Join(pkg, divert.FileName)] = filepath.Join(o.Dir, divert.FileName)
		}
	}
	text, err := json.Marshal(struct{ Replace map[string]string }{added})
	overlay, tool := filepath.Join(o.Dir, "cover.json"), filepath.Join(o.Dir, "cover.sh")
	// The go command takes either kind of quotes, and no escapes.
	quote := "'"
	if strings.Contains(tool, quote) {
		quote = `"`
	}
	return []string{"-cover", "-covermode=atomic", "-overlay=" + overlay, "-toolexec=" + quote + tool + quote}, errors.Join(err,
		state.WriteFile(overlay, text, 0o600), state.WriteFile(filepath.Join(o.Dir, hook), coverHook, 0o600), state.WriteFile(tool, []byte(coverTool), 0o700))
}
