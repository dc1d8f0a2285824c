package project

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/sdk"
)

var (
	rewritesManifests   = regexp.MustCompile(`\|\s*\S*\b(sed|yq|awk|perl|jq)\b`)
	missingRelativePath = regexp.MustCompile(`\b(open|stat) [^/\s]\S*: no such file or directory`)
	missingFile         = regexp.MustCompile(`no such file or directory|executable file not found|matches no files`)
)

// Gaps names what the project's own build or deploy step gives the manager and ctrldev does not, for one that has failed with this output.
func (p *Project) Gaps(output string) (gaps []string) {
	if file := p.dockerfile; p.Foreign == nil && p.Config.Dockerfile == "" && !p.Config.SkaffoldBuild {
		useIt := fmt.Sprintf("on kind, `--dockerfile %s` runs it in that image", file.name)
		for _, copied := range file.copies {
			mentioned := regexp.MustCompile(`(?:^|[\s"'/])` + regexp.QuoteMeta(path.Base(copied.path)) + `[/:"']`)
			if slices.ContainsFunc(strings.Split(output, "\n"), func(line string) bool { return missingFile.MatchString(line) && mentioned.MatchString(line) }) {
				gaps = append(gaps, fmt.Sprintf("%s puts %s in the image, which the manager does not have here; %s", file.name, copied.path, useIt))
			}
		}
		if file.workDir != "" && len(gaps) == 0 && missingRelativePath.MatchString(output) {
			gaps = append(gaps, fmt.Sprintf("%s starts the manager in %s, and here it may start elsewhere; %s", file.name, file.workDir, useIt))
		}
		if file.wrapped() {
			gaps = append(gaps, fmt.Sprintf("%s starts the manager through %s, which does not run here; pass what that sets up with --env, or after --",
				file.name, slices.Concat(file.entrypoint, file.cmd)[0]))
		}
	}
	if p.Foreign != nil && p.Foreign.Runtime == sdk.Ansible && strings.Contains(output, "address already in use") {
		gaps = append(gaps, "ansible-operator always takes the ports 5050 and 8888, so only one runs on this machine at a time, that of `check` included")
	}
	for _, line := range p.makefile.recipe("deploy") {
		if match := rewritesManifests.FindStringSubmatch(line); match != nil && !p.Config.NamesManifests() {
			gaps = append(gaps, fmt.Sprintf("`make deploy` changes the manifests with %s, which ctrldev does not; give --overlay a file with the result", match[1]))
		}
	}
	if kodata := path.Join(p.Main.Package, "kodata"); !p.Config.SkaffoldBuild && exists(p.abs(kodata)) &&
		!slices.ContainsFunc(p.Config.Env, func(entry string) bool { return strings.HasPrefix(entry, "KO_DATA_PATH") }) {
		gaps = append(gaps, fmt.Sprintf("ko puts %s in the image, which the manager does not have here; with `--run host`, pass `--env KO_DATA_PATH=%s`", kodata, p.abs(kodata)))
	}
	return append(gaps, p.skaffoldGaps()...)
}

func (p *Project) skaffoldGaps() (gaps []string) {
	if profiles := p.skaffold.buildProfiles; len(profiles) > 0 && p.Config.Ldflags == "" {
		gaps = append(gaps, fmt.Sprintf("profiles of skaffold.yaml (%s) change the build, and are not applied; give --ldflags, --tags and --env what yours sets", list(profiles)))
	}
	if p.Config.NamesManifests() {
		return gaps
	}
	for _, release := range p.skaffold.releases {
		if names := slices.Concat(slices.Sorted(maps.Keys(release.SetValues)), slices.Sorted(maps.Keys(release.SetValueTemplates))); len(names) > 0 {
			gaps = append(gaps, fmt.Sprintf("the setValues of skaffold.yaml (%s) are not applied; put them in a file for --chart and --values", list(names)))
		}
	}
	if len(p.skaffold.profiles) > 0 {
		gaps = append(gaps, fmt.Sprintf("the profiles of skaffold.yaml (%s) are not applied; give --overlay the manifests of the one that you use", list(p.skaffold.profiles)))
	}
	return gaps
}

// installersHint offers the other ways in which the project is installed.
func (p *Project) installersHint(except string) string {
	var others []string
	for _, dir := range without(p.overlays(), except) {
		others = append(others, "--overlay "+dir)
	}
	for _, file := range p.yaml() {
		if file.path != except && file.hasWorkload() && file.has("ServiceAccount") && !asidePath.MatchString(file.path) {
			others = append(others, "--overlay "+file.path)
		}
	}
	for _, chart := range p.charts() {
		others = append(others, "--chart "+chart)
	}
	if len(others) == 0 {
		return ""
	}
	return "; this project can also be installed with " + list(others)
}

// offerWholeInstallers notes a ConfigMap that the manager reads and that its manifests lack.
func (r *renderer) offerWholeInstallers(manager container) {
	if r.Config.NamesManifests() || len(r.Config.Manifests)+len(r.Config.Addons) > 0 {
		return
	}
	var lacking []string
	for _, source := range manifest.Sources(&manager.pod.Spec) {
		if source.Kind == "ConfigMap" && source.Required && !hasConfigMap(r.result.Objects, source.Name) && !slices.Contains(lacking, source.Name) {
			lacking = append(lacking, source.Name)
		}
	}
	if len(lacking) > 0 {
		r.notef("the manager reads the ConfigMap %s, which its manifests lack%s", list(lacking), r.installersHint(r.result.Findings[0].Value))
	}
}

func hasConfigMap(objects manifest.Set, name string) bool {
	for _, object := range objects {
		if object.GetKind() == "ConfigMap" && object.GetName() == name {
			return true
		}
	}
	return false
}
