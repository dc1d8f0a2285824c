package jsonnet

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"

	gojsonnet "github.com/google/go-jsonnet"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
)

const notFound = "no file is found for the import"

// importer looks where the jsonnet command does, and remembers every place.
type importer struct {
	libraries []string
	// contents are kept because the evaluator insists on the very same value for a file.
	contents map[string]gojsonnet.Contents
	digests  map[string]string
}

func newImporter(libraries []string) *importer {
	return &importer{
		libraries: libraries, digests: map[string]string{},
		contents: map[string]gojsonnet.Contents{kubecfgPlace: gojsonnet.MakeContents(kubecfgLibrary)},
	}
}

func (i *importer) Import(from, name string) (gojsonnet.Contents, string, error) {
	for _, dir := range slices.Backward(append(slices.Clone(i.libraries), filepath.Dir(from))) {
		path := name
		if !filepath.IsAbs(name) {
			path = filepath.Join(dir, name)
		}
		if contents, err := i.read(path); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return contents, path, err
		}
	}
	if name == kubecfgImport {
		return i.contents[kubecfgPlace], kubecfgPlace, nil
	}
	return gojsonnet.Contents{}, "", fmt.Errorf("%s %q", notFound, name)
}

func (i *importer) read(path string) (gojsonnet.Contents, error) {
	if contents, known := i.contents[path]; known {
		return contents, nil
	}
	data, err := manifest.ReadFile(path)
	if i.digests[path] = ""; err != nil {
		return gojsonnet.Contents{}, err
	}
	i.digests[path] = state.Digest(string(data))
	// jsonnet-bundler links a local library into vendor, and an edit is seen only where the file is.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		i.digests[target] = i.digests[path]
	}
	if slices.Contains([]string{".jsonnet", ".libsonnet", ".json"}, filepath.Ext(path)) {
		data = bytes.ReplaceAll(manifest.UTF8(data), []byte("\r\n"), []byte("\n"))
	}
	i.contents[path] = gojsonnet.MakeContentsRaw(data)
	return i.contents[path], nil
}
