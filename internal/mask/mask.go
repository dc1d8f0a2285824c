// Package mask takes secrets out of text and objects.
package mask

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Redacted takes the place of a secret.
const Redacted = "REDACTED"

const (
	// Shorter values, such as "true", are everywhere for other reasons.
	shortestMasked = 6
	// The same goes for the shorter lines of a value that has several.
	shortestLine = 16
	// Longer values are not printed as numbers, or put in a URL.
	longestSpelled = 1 << 10

	// How the name of a credential ends. The second also takes words that come before a colon in many an error.
	plainCredential = `password|passwd|passphrase|client[-_]?secret|(?:api|access|secret|private)[-_]?key`
	anyCredential   = plainCredential + `|token|secret`
)

var (
	credentialName = regexp.MustCompile(`(?i)(?:` + anyCredential + `)$`)
	nameParts      = []string{"pass", "secret", "key", "token"}
)

// credentialPatterns match what is a credential by its looks. Each keeps its first group.
var credentialPatterns = []*regexp.Regexp{
	regexp.MustCompile(`(?s)()-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`),
	regexp.MustCompile(`()LS0tLS1CRUdJT[A-Za-z0-9+/=]+`), // PEM in base64, as in a kubeconfig
	regexp.MustCompile(`()eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`),
	regexp.MustCompile(`(Bearer )[\w.~+/=-]{8,}`),
	regexp.MustCompile(`(://[^\s:/@"]*:)[^\s/"]+(@)`),
}

// namedPatterns match a credential after its name, within a line. They are slow, so only lines with one of nameParts are tried.
var namedPatterns = []*regexp.Regexp{
	regexp.MustCompile(`(?i)((?:` + anyCredential + `)(?:=\\?"?|\\?": ?\\?"))[^\s"\\&,]+`),
	regexp.MustCompile(`(?i)(^[ \t-]*[\w.-]*(?:` + anyCredential + `): +)\S.*`), // a line of YAML
	regexp.MustCompile(`(?i)((?:` + plainCredential + `): +\\?"?)[^\s"\\,]+`),
}

// Masker hides known values, and whatever looks like a credential. It is safe for concurrent use.
type Masker struct{ known *strings.Replacer }

// New returns a Masker that knows these values, in each spelling that a program is likely to give them.
func New(values []string) *Masker {
	var spellings []string
	for _, value := range values {
		if len(strings.TrimSpace(value)) < shortestMasked {
			continue
		}
		spellings = append(spellings, spellingsOf(value)...)
	}
	// At each position the replacer takes the first that matches, and one value may begin another.
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, spelling := range spellings {
		pairs = append(pairs, spelling, Redacted)
	}
	return &Masker{strings.NewReplacer(pairs...)}
}

func spellingsOf(value string) []string {
	unquote := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	trimmed := strings.TrimSpace(value)
	spellings := []string{trimmed, unquote(strconv.Quote(value)), base64.StdEncoding.EncodeToString([]byte(value))}
	if len(value) <= longestSpelled {
		inJSON, _ := json.Marshal(trimmed) // a string always encodes
		spellings = append(spellings, unquote(string(inJSON)), unquote(strconv.Quote(unquote(strconv.Quote(trimmed)))),
			url.QueryEscape(trimmed), fmt.Sprintf("%d", []byte(value)))
	}
	for line := range strings.Lines(trimmed) {
		// The armour of a key is left to credentialPatterns, which need it.
		if line = strings.TrimSpace(line); len(line) >= shortestLine && !strings.HasPrefix(line, "-----") {
			spellings = append(spellings, line)
		}
	}
	slices.Sort(spellings)
	return slices.Compact(spellings)
}

// Known masks the known values only.
func (m *Masker) Known(text string) string { return m.known.Replace(text) }

// Text masks text of any kind.
func (m *Masker) Text(text string) string {
	text = m.Known(text)
	for _, pattern := range credentialPatterns {
		text = pattern.ReplaceAllString(text, "${1}"+Redacted+"${2}")
	}
	var masked strings.Builder
	for line := range strings.Lines(text) {
		if lower := strings.ToLower(line); slices.ContainsFunc(nameParts, func(part string) bool { return strings.Contains(lower, part) }) {
			for _, pattern := range namedPatterns {
				line = pattern.ReplaceAllString(line, "${1}"+Redacted)
			}
		}
		masked.WriteString(line)
	}
	return masked.String()
}

// Object masks an object of any kind, in place.
func (m *Masker) Object(object *unstructured.Unstructured) {
	object.SetManagedFields(nil)
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if object.GetAPIVersion() == "v1" && object.GetKind() == "Secret" {
		// Tools keep copies of a Secret's data in its annotations.
		object.SetAnnotations(nil)
		data, _ := object.Object["data"].(map[string]any)
		for key := range data {
			data[key] = Redacted
		}
	}
	m.Value("", object.Object)
}

// Value masks, in place, what was decoded from the JSON of a field: strings, fields and flags that are named as
// credentials, and the values of environment variables wherever a pod's template may be nested.
func (m *Masker) Value(field string, value any) any {
	switch value := value.(type) {
	case string:
		if value != "" && credentialName.MatchString(field) {
			return Redacted
		}
		return m.Text(value)
	case []any:
		name := field
		for i, item := range value {
			value[i], name = m.Value(name, item), field
			if flag, _ := item.(string); strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") {
				name = flag
			}
		}
	case map[string]any:
		for key := range value {
			if field == "env" && key == "value" {
				value[key] = Redacted
			} else {
				value[key] = m.Value(key, value[key])
			}
		}
	}
	return value
}
