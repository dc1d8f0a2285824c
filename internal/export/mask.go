package export

import (
	"cmp"
	"encoding/base64"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrldev/ctrldev/internal/state"
)

const (
	mask = "REDACTED"
	// Shorter values, such as "true", are everywhere for other reasons.
	shortestMasked = 6

	concealedVersion = 1
	maxConcealed     = 200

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

// Conceal notes the values of --env settings, so that a later export masks them without being told again.
func Conceal(project *state.Project, env []string) error {
	known, err := concealedValues(project)
	if err != nil {
		return err
	}
	added := slices.DeleteFunc(envValues(env), func(value string) bool { return slices.Contains(known, value) })
	if len(added) == 0 {
		return nil
	}
	known = append(known, added...)
	return state.Save(concealedFile(project), concealedVersion, known[max(0, len(known)-maxConcealed):])
}

func concealedFile(project *state.Project) string { return project.Path("concealed.json") }

func concealedValues(project *state.Project) (values []string, err error) {
	err = state.Load(concealedFile(project), concealedVersion, &values)
	return values, err
}

func envValues(env []string) []string {
	var values []string
	for _, setting := range env {
		name, value, given := strings.Cut(setting, "=")
		if !given {
			value = os.Getenv(name)
		}
		if value != "" {
			values = append(values, value)
		}
	}
	return values
}

// masker hides known values, and whatever looks like a credential.
type masker struct{ known *strings.Replacer }

func newMasker(values []string) *masker {
	var spellings []string
	for _, value := range values {
		if len(strings.TrimSpace(value)) < shortestMasked {
			continue
		}
		quoted := strconv.Quote(value)
		spellings = append(spellings, strings.TrimSpace(value), quoted[1:len(quoted)-1], base64.StdEncoding.EncodeToString([]byte(value)))
	}
	// At each position the replacer takes the first that matches, and one value may begin another.
	slices.SortFunc(spellings, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, spelling := range spellings {
		pairs = append(pairs, spelling, mask)
	}
	return &masker{strings.NewReplacer(pairs...)}
}

func (m *masker) text(text string) string {
	text = m.known.Replace(text)
	for _, pattern := range credentialPatterns {
		text = pattern.ReplaceAllString(text, "${1}"+mask+"${2}")
	}
	var masked strings.Builder
	for line := range strings.Lines(text) {
		if lower := strings.ToLower(line); slices.ContainsFunc(nameParts, func(part string) bool { return strings.Contains(lower, part) }) {
			for _, pattern := range namedPatterns {
				line = pattern.ReplaceAllString(line, "${1}"+mask)
			}
		}
		masked.WriteString(line)
	}
	return masked.String()
}

// object masks an object of any kind, in place.
func (m *masker) object(object *unstructured.Unstructured) {
	object.SetManagedFields(nil)
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if isSecret(object) {
		// Tools keep copies of a Secret's data in its annotations.
		object.SetAnnotations(nil)
		data, _ := object.Object["data"].(map[string]any)
		for key := range data {
			data[key] = mask
		}
	}
	m.value("", object.Object)
}

func isSecret(object *unstructured.Unstructured) bool {
	return object.GetAPIVersion() == "v1" && object.GetKind() == "Secret"
}

// value masks strings, fields and flags that are named as credentials, and the values of environment variables
// wherever a pod's template may be nested.
func (m *masker) value(field string, value any) any {
	switch value := value.(type) {
	case string:
		if value != "" && credentialName.MatchString(field) {
			return mask
		}
		return m.text(value)
	case []any:
		name := field
		for i, item := range value {
			value[i], name = m.value(name, item), field
			if flag, _ := item.(string); strings.HasPrefix(flag, "-") && !strings.Contains(flag, "=") {
				name = flag
			}
		}
	case map[string]any:
		for key := range value {
			if field == "env" && key == "value" {
				value[key] = mask
			} else {
				value[key] = m.value(key, value[key])
			}
		}
	}
	return value
}
