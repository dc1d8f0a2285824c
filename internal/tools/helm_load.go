package tools

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/registry"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/download"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/manifest/render"
)

const (
	// maxChartDownload bounds a chart's archive and a repository's index.
	maxChartDownload = 128 << 20
	maxChartDepth    = 10
)

// chartLoader reads charts, and fetches into ctrldev's cache what `helm dependency build` would put among the user's files.
type chartLoader struct {
	// dirs are those of the local charts that others depend on.
	dirs  []string
	depth int
}

func (l *chartLoader) load(ctx context.Context, wanted render.Chart) (*chartv2.Chart, error) {
	if download.IsURL(wanted.Source) {
		return fetchChart(ctx, wanted)
	}
	if l.depth++; l.depth > maxChartDepth {
		return nil, failure.Hint(fmt.Errorf("the chart %s depends on itself", wanted), "correct the dependencies in Chart.yaml")
	}
	defer func() { l.depth-- }()
	chart, err := loader.Load(wanted.Source)
	if err != nil {
		return nil, failure.Hint(fmt.Errorf("the chart %s does not load: %w", wanted, err), "name a chart's archive, or the directory that holds its Chart.yaml")
	}
	for _, needed := range chart.Metadata.Dependencies {
		if slices.ContainsFunc(chart.Dependencies(), func(present *chartv2.Chart) bool { return present.Name() == needed.Name }) {
			continue
		}
		next := render.Chart{Source: strings.TrimSuffix(needed.Repository, "/") + "/" + needed.Name, Version: lockedVersion(chart, needed)}
		if dir, local := strings.CutPrefix(needed.Repository, "file://"); local {
			if next.Source = dir; !filepath.IsAbs(dir) {
				next.Source = filepath.Join(wanted.Source, dir)
			}
			l.dirs = append(l.dirs, next.Source)
		} else if !download.IsURL(needed.Repository) {
			return nil, failure.Hint(fmt.Errorf("the chart %s depends on %s, which is not in its directory charts", wanted, needed.Name),
				"put it there, or give it the URL of its repository in Chart.yaml")
		}
		dependency, err := l.load(ctx, next)
		if err != nil {
			return nil, err
		}
		chart.AddDependency(dependency)
	}
	return chart, nil
}

// lockedVersion is the one in Chart.lock, unless Chart.yaml has moved on.
func lockedVersion(chart *chartv2.Chart, needed *chartv2.Dependency) string {
	if chart.Lock != nil {
		for _, locked := range chart.Lock.Dependencies {
			if _, err := registry.GetTagMatchingVersionOrConstraint([]string{locked.Version}, needed.Version); err == nil && locked.Name == needed.Name {
				return locked.Version
			}
		}
	}
	return needed.Version
}

func fetchChart(ctx context.Context, wanted render.Chart) (*chartv2.Chart, error) {
	source, err := url.Parse(wanted.Source)
	if err != nil {
		return nil, failure.Hint(errors.New("the chart's URL is malformed"), "write it as https://REPOSITORY/NAME or oci://REGISTRY/NAME")
	}
	unpack := func(archive []byte) (*chartv2.Chart, error) {
		chart, err := loader.LoadArchive(bytes.NewReader(archive))
		if err != nil {
			return nil, failure.Hint(fmt.Errorf("%s is no chart: %w", wanted, err), "check the URL")
		}
		return chart, nil
	}
	fetch := func() ([]byte, error) { return pullChart(source, wanted.Version) }
	if source.Scheme != registry.OCIScheme {
		address, err := download.Parse(wanted.Source)
		if err != nil {
			return nil, err
		}
		if strings.HasSuffix(source.Path, ".tgz") || strings.HasSuffix(source.Path, ".tar.gz") {
			return download.Once(ctx, address, maxChartDownload, unpack)
		}
		fetch = func() ([]byte, error) { return fromRepository(ctx, source, wanted.Version) }
	}
	if source.Fragment != "" {
		return nil, failure.Hint(fmt.Errorf("the chart %s has a checksum, which only the URL of an archive can", wanted),
			"remove it, or name the .tgz; an oci URL may end in @sha256:DIGEST")
	}
	return download.Cached([]string{"chart " + wanted.Source + " " + wanted.Version}, fetch, unpack)
}

// pullChart uses the credentials of `helm registry login` and of `docker login`.
func pullChart(source *url.URL, version string) ([]byte, error) {
	pull := func(options ...registry.ClientOption) ([]byte, error) {
		client, err := registry.NewClient(append(options, registry.ClientOptHTTPClient(download.Client()))...)
		if err != nil {
			return nil, err
		}
		_, tagged, err := client.ValidateReference(source.String(), version, &url.URL{Scheme: source.Scheme, Host: source.Host, Path: source.Path})
		if err != nil {
			return nil, err
		}
		pulled, err := client.Pull(strings.TrimPrefix(tagged.String(), registry.OCIScheme+"://"))
		if err != nil {
			return nil, err
		}
		return pulled.Chart.Data, nil
	}
	archive, err := pull()
	if errors.Is(err, http.ErrSchemeMismatch) && download.IsLoopback(source) {
		archive, err = pull(registry.ClientOptPlainHTTP())
	}
	if err != nil {
		return nil, failure.Hint(fmt.Errorf("%s cannot be fetched: %w", render.Chart{Source: source.String(), Version: version}, err),
			"check the URL, the version and the network; a private registry needs `docker login` or `helm registry login`")
	}
	return archive, nil
}

// indexEntry is one version of a chart in a repository.
type indexEntry struct {
	Version string   `json:"version"`
	Digest  string   `json:"digest"`
	URLs    []string `json:"urls"`
}

// fromRepository fetches the chart at source, which is its repository's URL and its name, and checks it against the index.
func fromRepository(ctx context.Context, source *url.URL, version string) ([]byte, error) {
	name, indexURL := path.Base(source.Path), source.JoinPath("..", "index.yaml")
	text, err := get(ctx, indexURL)
	if err != nil {
		return nil, failure.Hint(err, "a chart in a repository is written as the repository's URL, a slash and the chart's name")
	}
	var index struct {
		Entries map[string][]indexEntry `json:"entries"`
	}
	if err := yaml.Unmarshal(text, &index); err != nil || index.Entries == nil {
		return nil, failure.Hint(fmt.Errorf("%s is not the index of a chart repository", download.Redact(indexURL)), "check the URL")
	}
	entries := map[string]indexEntry{}
	var versions []string
	for _, entry := range index.Entries[name] {
		if _, err := semver.NewVersion(entry.Version); err == nil && len(entry.URLs) > 0 {
			entries[entry.Version], versions = entry, append(versions, entry.Version)
		}
	}
	if len(versions) == 0 {
		return nil, failure.Hint(fmt.Errorf("%s lists no chart %s", download.Redact(indexURL), name),
			"it has %s", manifest.Summarize(slices.Sorted(maps.Keys(index.Entries))))
	}
	slices.SortFunc(versions, func(a, b string) int { return semver.MustParse(b).Compare(semver.MustParse(a)) })
	chosen, err := registry.GetTagMatchingVersionOrConstraint(versions, version)
	if err != nil {
		return nil, failure.Hint(fmt.Errorf("%s lists no version %s of %s", download.Redact(indexURL), cmp.Or(version, "for release"), name),
			"it has %s", manifest.Summarize(versions))
	}
	archive, err := indexURL.Parse(entries[chosen].URLs[0])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", download.Redact(indexURL), err)
	}
	if archive.Scheme == registry.OCIScheme {
		return pullChart(archive, chosen)
	}
	if archive.User == nil && archive.Scheme == source.Scheme && archive.Host == source.Host {
		archive.User = source.User
	}
	if digest := strings.TrimPrefix(entries[chosen].Digest, "sha256:"); digest != "" {
		archive.Fragment = "sha256=" + digest
	}
	return get(ctx, archive)
}

func get(ctx context.Context, source *url.URL) ([]byte, error) {
	address, err := download.Parse(source.String())
	if err != nil {
		return nil, err
	}
	return address.Get(ctx, maxChartDownload)
}
