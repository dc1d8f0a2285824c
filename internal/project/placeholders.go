package project

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

var (
	// placeholder matches ${NAME}, with a default after one of :=, :-, = and -, and $NAME.
	placeholder      = regexp.MustCompile(`\$\{([A-Za-z_]\w*)(?:(:?[=-])([^{}]*))?\}|\$([A-Z_][A-Z0-9_]*)`)
	substitutes      = regexp.MustCompile(`(?i)envsubst|clusterctl`)
	inlineAssignment = regexp.MustCompile(`(?:^|[\s|;&])([A-Z_][A-Z0-9_]*)=("[^"$]*"|'[^']*'|[^\s"'$]*)(?:\s|;|$)`)
)

// filler fills placeholders as envsubst would in the project's deploy step.
type filler struct {
	makefile  *makefile
	published bool
	// piped is true if that step is known to use envsubst.
	piped         bool
	inline        map[string]string
	filled, unset []string
}

// fillPlaceholders fills those of every object if `make deploy` does. Otherwise something else must, such as clusterctl,
// and only the arguments and variables of containers that have no shell to do it are filled.
// What is to be published gets nothing from the developer's environment.
func (r *renderer) fillPlaceholders(published bool) {
	f := filler{makefile: r.makefile, published: published, inline: map[string]string{}}
	for _, target := range r.makefile.closure("deploy") {
		for _, line := range r.makefile.recipe(target) {
			if !substitutes.MatchString(line) || !strings.Contains(line, "|") && !strings.Contains(line, "<") {
				continue
			}
			f.piped = true
			for _, match := range inlineAssignment.FindAllStringSubmatch(strings.ReplaceAll(line, " ", "  "), -1) {
				f.inline[match[1]] = strings.ReplaceAll(strings.Trim(match[2], `"'`), "  ", " ")
			}
		}
	}
	evidence := "`make deploy` fills them with envsubst"
	if f.piped {
		for _, object := range r.result.Objects {
			if object.GetKind() != manifest.KindCRD {
				f.fill("", object.Object)
			}
		}
	} else {
		evidence = "nothing in the cluster would fill them, and they have defaults"
		for _, c := range containersOf(r.result.Objects) {
			if c.invalid == nil && !slices.Contains(slices.Concat(c.Command, c.Args), "-c") {
				f.fill("", c.fields()["args"])
				f.fill("", c.fields()["env"])
			}
		}
	}
	if len(f.filled) > 0 {
		r.find(Finding{Subject: "placeholders", Value: list(f.filled), Evidence: evidence})
	}
	if len(f.filled) > 0 && published {
		r.notef("The bundle holds the values of %s, from their defaults or the Makefile and what it includes. Publish it only if none is secret.", strings.Join(f.filled, ", "))
	}
	if len(f.unset) > 0 && published {
		r.notef("The placeholders for %s stay unfilled. A bundle takes their defaults and what the Makefile exports, and nothing from your environment.", strings.Join(f.unset, ", "))
	} else if len(f.unset) > 0 {
		r.notef("the manifests have placeholders for %s, which neither your environment nor the Makefile sets", list(f.unset))
	}
}

// fill changes maps and lists in place.
func (f *filler) fill(field string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key := range value {
			value[key] = f.fill(key, value[key])
		}
	case []any:
		for i := range value {
			value[i] = f.fill(field, value[i])
		}
	case string:
		text := placeholder.ReplaceAllStringFunc(value, f.valueOf)
		if number, err := strconv.ParseInt(text, 10, 32); err == nil && text != value && (field == "replicas" || strings.HasSuffix(strings.ToLower(field), "port")) {
			return number
		}
		return text
	}
	return value
}

func (f *filler) valueOf(text string) string {
	match := placeholder.FindStringSubmatch(text)
	name, operator, fallback, bare := match[1]+match[4], match[2], match[3], match[4] != ""
	value, set := f.inline[name]
	// $HOME in a script is not meant to be the developer's.
	meant := !bare || f.makefile.index(name) >= 0
	if !set && f.published {
		value, set = f.makefile.export(name)
	} else if !set && meant {
		value, set = f.makefile.environment(name)
	}
	note := func(names *[]string) {
		if !slices.Contains(*names, name) {
			*names = append(*names, name)
			slices.Sort(*names)
		}
	}
	switch {
	case operator != "" && (!set || value == "" && operator[0] == ':'):
		value = fallback
	case operator == "" && !f.piped, !set && bare:
		if f.published && meant {
			note(&f.unset)
		}
		return text
	case !set:
		note(&f.unset)
		return text
	}
	note(&f.filled)
	return value
}
