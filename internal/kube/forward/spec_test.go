package forward

import (
	"math/rand"
	"strings"
	"testing"

	"github.com/ctrldev/ctrldev/internal/failure"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"svc/web:80":                  "default/service/web:80 http",
		"Service/web::80":             "default/service/web:80 http",
		"shop/deploy/api.v2:8080:web": "shop/deployment/api.v2:8080:web http",
		"pods/db-0:15432:8443":        "default/pod/db-0:15432:8443 https",
		"svc/web:https-metrics":       "default/service/web:https-metrics https",
	} {
		spec, err := parse(text)
		if got := spec.String() + " " + spec.scheme(); got != want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for texts, want := range map[string]string{
		"":                      "a type and a name",
		"8080:80":               "a type and a name",
		"a/b/svc/web:80":        "a type and a name",
		"job/web:80":            `the type "job"`,
		"svc/:80":               "name of a service",
		"../svc/web:80":         "name of a namespace",
		"svc/web":               "one port, or two",
		"svc/web:0.0.0.0:80:80": "one port, or two",
		"svc/web:":              "not a port",
		"svc/web:0":             "not a port",
		"svc/web:-1":            "not a port",
		"svc/web:65536:80":      "not a port",
		"svc/web:http:80":       "not a port",
		"svc/a:1:80 svc/b:1:80": "both want local port 1",
	} {
		_, err := Parse(strings.Split(texts, " "))
		if failure.ExitCode(err) != failure.ExitMisuse || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want misuse with %q", texts, err, want)
		}
	}
}

func TestWhatParsesSurvivesItsOwnSpelling(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	pick := func(choices ...string) string { return choices[random.Intn(len(choices))] }
	parsed := 0
	for range 5000 {
		text := pick("", "", "ns/", "/", "é/") + pick("svc/", "pod/", "DEPLOY/", "") + pick("web", "a.b", "1", " ") +
			pick("", ":", ":8080", ":007", ":+1") + pick(":80", ":web", ":1a", ":99999", ":")
		spec, err := parse(text)
		if err != nil {
			continue
		}
		parsed++
		survivesSpelling(t, text, spec)
	}
	if parsed == 0 {
		t.Error("nothing parsed")
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"svc/web:80", "ns/deploy/web:8080:http", "pod/a::80", "é/:007"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if spec, err := parse(text); err == nil {
			survivesSpelling(t, text, spec)
		}
	})
}

func survivesSpelling(t *testing.T, text string, spec Spec) {
	if again, err := parse(spec.String()); again != spec || err != nil {
		t.Fatalf("%q is %+v, but its spelling %q gives %+v, %v", text, spec, spec, again, err)
	}
}
