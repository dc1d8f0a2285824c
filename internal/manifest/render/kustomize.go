package render

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/state"
)

var kustomizationNames = konfig.RecognizedKustomizationFileNames()

// failedResource matches the report of a file that could not be read, and was then tried as a directory.
var failedResource = regexp.MustCompile(`(?s)accumulating resources from '([^']*)': (.*)': must build at directory`)

// kustomizeLock guards kustomize's process-wide schema.
var kustomizeLock sync.Mutex

// Kustomization returns the path of the kustomization file in dir, or "" if there is none.
func Kustomization(dir string) string {
	for _, name := range kustomizationNames {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path
		}
	}
	return ""
}

func (r *Reader) kustomize(ctx context.Context, dir string) (manifest.Set, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	name := "kustomize-" + state.Digest(dir)
	if objects, ok := r.cached(name, ""); ok {
		return objects, nil
	}
	files := &kustomizeFiles{
		FileSystem: filesys.MakeFsOnDisk(), digests: map[string]string{}, rendered: map[string][]byte{},
		renderChart: func(chart Chart) (manifest.Set, error) { return r.Helm(ctx, chart) }, mayWarn: r.mayWarn,
	}
	objects, err := files.build(dir)
	if files.wouldWarn {
		return r.kustomizeInChild(ctx, dir)
	}
	r.record(files.read...)
	r.record(files.missing...)
	if err != nil {
		return nil, files.explain(dir, err)
	}
	// Charts have more inputs than kustomize knows of, and are cached by themselves.
	if len(files.rendered) == 0 {
		r.cache(name, "", files.digests, objects)
	}
	return objects, nil
}

// kustomizeFiles is the disk as kustomize sees it: within our limits, and with a record of what was read.
type kustomizeFiles struct {
	filesys.FileSystem
	read, missing []string
	digests       map[string]string
	// rendered holds the output of renderChart, by the path under which kustomize asks for it.
	rendered    map[string][]byte
	renderChart func(Chart) (manifest.Set, error)
	// namespace is that of the outermost kustomization.
	namespace string
	// refusal is kept because kustomize takes any error for a reason to try the path as a directory.
	refusal error
	// mayWarn is the Reader's. Without it, wouldWarn says that the rendering was given up.
	mayWarn, wouldWarn bool
}

func (f *kustomizeFiles) build(dir string) (objects manifest.Set, err error) {
	kustomizeLock.Lock()
	defer kustomizeLock.Unlock()
	defer func() {
		// Some malformed patches and null fields make kustomize panic.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("kustomize failed: %v", cause)
		}
	}()
	options := krusty.MakeDefaultOptions()
	// Many Makefiles lift the restriction, and the files are the user's own.
	options.LoadRestrictions = types.LoadRestrictionsNone
	resources, err := krusty.MakeKustomizer(options).Run(f, dir)
	if err != nil {
		return nil, err
	}
	// Going through text, as kustomize's command does, would take as long again.
	for _, resource := range resources.Resources() {
		fields, err := resource.Map()
		if err == nil {
			objects, err = objects.Append(fields)
		}
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", resource.GetKind(), resource.GetName(), err)
		}
	}
	return objects, nil
}

func (f *kustomizeFiles) ReadFile(path string) ([]byte, error) {
	if data, ok := f.rendered[path]; ok {
		return data, nil
	}
	isKustomization := slices.Contains(kustomizationNames, filepath.Base(path))
	data, err := manifest.ReadFile(path)
	var pathErr *fs.PathError
	switch {
	case errors.Is(err, fs.ErrNotExist) && !isKustomization:
		f.missing = append(f.missing, path)
		return nil, err
	case errors.As(err, &pathErr):
		return nil, err
	case err != nil:
		f.refusal = err
		return nil, err
	}
	f.read = append(f.read, path)
	f.digests[path] = state.Digest(string(data))
	if !isKustomization && !manifest.IsManifestName(path) && manifest.CheckShape(path, data) == nil {
		// The sources of ConfigMaps and Secrets stay as they are.
		return data, nil
	}
	if data, err = manifest.CleanText(path, data); err != nil {
		f.refusal = err
		return nil, err
	}
	if !isKustomization {
		return manifest.JoinStream(data), nil
	}
	data = modernize(data)
	var kustomization types.Kustomization
	if kustomization.Unmarshal(data) == nil {
		if len(f.read) == 1 {
			f.namespace = kustomization.Namespace
		}
		if !f.mayWarn && (len(*kustomization.CheckDeprecatedFields()) > 0 || kustomization.SortOptions != nil) {
			f.wouldWarn = true
			return nil, errWouldWarn
		}
		if kustomization.FixKustomization(); len(kustomization.HelmCharts) > 0 {
			if err := f.inflate(filepath.Dir(path), &kustomization); err != nil {
				f.refusal = err
				return nil, err
			}
			return yaml.Marshal(kustomization)
		}
	}
	return data, nil
}

// modernize rewrites what earlier versions of kustomize accepted and this one refuses: a
// kustomization with nothing in it, and bare file names under patches.
func modernize(data []byte) []byte {
	var fields map[string]any
	if yaml.Unmarshal(data, &fields) != nil {
		return data
	}
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })
	if fields == nil {
		fields = map[string]any{}
	}
	if fields["resources"] == nil {
		fields["resources"] = []any{}
	}
	patches, _ := fields["patches"].([]any)
	if len(patches) > 0 && !slices.ContainsFunc(patches, func(patch any) bool { _, bare := patch.(string); return !bare }) {
		merged, _ := fields["patchesStrategicMerge"].([]any)
		fields["patchesStrategicMerge"] = append(merged, patches...)
		delete(fields, "patches")
	}
	modern, err := yaml.Marshal(fields)
	if err != nil {
		return data
	}
	return modern
}

// explain replaces kustomize's chain of attempts with the file at fault, where that can be told.
func (f *kustomizeFiles) explain(dir string, err error) error {
	if f.refusal != nil {
		return f.refusal
	}
	message := err.Error()
	for _, path := range slices.Backward(f.missing) {
		if strings.Contains(message, path) {
			return failure.Hint(fmt.Errorf("the kustomization in %s needs %s: %w", dir, path, fs.ErrNotExist),
				"create that file, or take it out of the kustomization that lists it")
		}
	}
	if strings.Contains(strings.ToLower(message), "yaml: ") || strings.Contains(message, "MalformedYAML") {
		for _, path := range slices.Backward(f.read) {
			if data, readErr := manifest.ReadFile(path); readErr == nil && manifest.IsManifestName(path) {
				if _, syntaxErr := manifest.YAMLDocuments(path, data); syntaxErr != nil {
					return syntaxErr
				}
			}
		}
	}
	// The chain repeats itself for each directory on the way; the innermost link has the cause.
	if links := strings.Split(message, "recursed accumulation of path '"); len(links) > 1 {
		dir, message, _ = strings.Cut(links[len(links)-1], "': ")
	}
	if match := failedResource.FindStringSubmatch(message); match != nil {
		message = match[1] + ": " + match[2]
	}
	return failure.Hint(fmt.Errorf("the kustomization in %s does not build: %s", dir, strings.TrimSpace(message)), "correct it")
}
