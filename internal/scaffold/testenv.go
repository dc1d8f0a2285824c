package scaffold

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/project/gosource"
	"github.com/ctrldev/ctrldev/templates"
)

// The helper's directory, and the paths that it is written with.
const (
	testenvDir = "internal/testenv"
	usualCRDs  = "config/crd/bases"
	usualRole  = "config/rbac/role.yaml"
)

// Testenv adds the templates' test helper. crdDir is where the project's CRDs are, if that is known.
func (c Creator) Testenv(ctx context.Context, crdDir string) (Changes, error) {
	// Its metrics server has had a package of its own since then.
	if err := c.needControllerRuntime("v0.16.0"); err != nil {
		return Changes{}, err
	}
	role := usualRole
	if text, _ := gosource.ReadRegular(filepath.Join(c.Root, role)); !bytes.Contains(text, []byte("\nkind: ClusterRole\n")) {
		role = ""
	}
	sources, err := fs.Glob(templates.FS, path.Join(templates.Common, testenvDir, "*"))
	if err != nil {
		return Changes{}, err
	}
	changes := Changes{Changed: []string{}}
	var files []file
	for _, source := range sources {
		text, err := fs.ReadFile(templates.FS, source)
		if err != nil {
			return Changes{}, err
		}
		for usual, actual := range map[string]string{usualCRDs: cmp.Or(crdDir, usualCRDs), usualRole: role} {
			text = bytes.Replace(text, []byte(strconv.Quote(usual)), []byte(strconv.Quote(actual)), 1)
		}
		name := path.Join(testenvDir, path.Base(source))
		changes.Created, files = append(changes.Created, name), append(files, file{name, text})
	}

	if err := checkVacant(c.Root, files); err != nil {
		return Changes{}, failure.Hint(err, "move %s away to get a new copy", testenvDir)
	}
	if _, err := createAll(ctx, c.Root, files); err != nil {
		return Changes{}, err
	}
	if role == "" {
		c.UI.Notef("%s holds no ClusterRole, so the tests' manager is an administrator until rolePath names one.", usualRole)
	}
	return changes, nil
}

// usesTestenv reports whether new tests should build on the helper. kubebuilder's own need its Ginkgo suite.
func (d *draft) usesTestenv() bool {
	for name := range d.before {
		if path.Base(name) == "suite_test.go" && d.had(name, "github.com/onsi/ginkgo") {
			return false
		}
	}
	_, err := os.Stat(filepath.Join(d.root, testenvDir, "testenv.go"))
	return err == nil
}
