package olm

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/ctrldev/ctrldev/internal/manifest"
)

// label is an annotation of a bundle, which its image repeats.
type label struct{ key, value string }

var plainWord = regexp.MustCompile(`^[\w./,+:@=-]+$`)

func labelsFor(recipe Recipe, old *Bundle, tested bool) []label {
	labels := []label{
		{mediaTypeKey, mediaType}, {manifestsKey, ManifestsDir + "/"}, {metadataKey, "metadata/"}, {packageKey, recipe.Package},
		{channelsKey, cmp.Or(strings.Join(recipe.Channels, ","), old.Annotations[channelsKey], "alpha")},
	}
	if channel := cmp.Or(recipe.DefaultChannel, old.Annotations[defaultChannelKey]); channel != "" {
		labels = append(labels, label{defaultChannelKey, channel})
	}
	if tested {
		labels = append(labels, label{testMediaTypeKey, "scorecard+v1"}, label{testConfigKey, "tests/scorecard/"})
	}
	return labels
}

// annotated returns the text of AnnotationsFile with labels, and the keys that this changes. Other annotations and comments stay.
func annotated(text []byte, had map[string]string, labels []label) (_ []byte, changed []string, err error) {
	file := yaml.NewMapRNode(nil)
	if len(had) > 0 {
		if file, err = yaml.Parse(string(manifest.UTF8(text))); err != nil {
			return nil, nil, err
		}
	}
	for _, l := range labels {
		if had[l.key] == l.value {
			continue
		}
		// A channel such as 1.0 stays text.
		value := yaml.NewStringRNode(l.value)
		if err := file.PipeE(yaml.LookupCreate(yaml.MappingNode, "annotations"), yaml.SetField(l.key, value)); err != nil {
			return nil, nil, err
		}
		changed = append(changed, l.key)
	}
	edited, err := file.String()
	return []byte(edited), changed, err
}

// labelled returns a Dockerfile for the bundle in dir with labels, and the keys that this changes. Its other lines stay.
func labelled(text []byte, dir string, labels []label, tested bool) (_ []byte, changed []string) {
	text = bytes.ReplaceAll(manifest.UTF8(text), []byte("\r\n"), []byte("\n"))
	parts := []string{ManifestsDir, "metadata"}
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("FROM scratch\n\n")
	} else if parts = nil; !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	for _, l := range labels {
		word := l.value
		if !plainWord.MatchString(word) {
			word = strings.ReplaceAll(strconv.Quote(word), "$", `\$`)
		}
		at := regexp.MustCompile(`(?m)^[^#\n]*\b` + regexp.QuoteMeta(l.key) + `"?=("(?:[^"\\\n]|\\.)*"|\S*)`).FindSubmatchIndex(text)
		if at == nil {
			text = fmt.Appendf(text, "LABEL %s=%s\n", l.key, word)
		} else if had := string(text[at[2]:at[3]]); had == word || strings.Trim(had, `"'`) == l.value || strings.Contains(had, "$") && !strings.Contains(had, `\$`) {
			// A variable is the build's to fill.
			continue
		} else {
			text = bytes.Join([][]byte{text[:at[2]], text[at[3]:]}, []byte(word))
		}
		changed = append(changed, l.key)
	}
	if tested && !bytes.Contains(text, []byte("/tests/scorecard")) {
		parts = append(parts, "tests/scorecard")
	}
	for _, part := range parts {
		text, changed = fmt.Appendf(text, "COPY [%q, %q]\n", dir+"/"+part, "/"+part+"/"), append(changed, "COPY of "+part)
	}
	return text, changed
}
