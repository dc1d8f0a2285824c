package scaffold

import (
	"go/token"
	"math/rand/v2"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/ctrldev/ctrldev/internal/failure"
)

func TestCompletesAndChecksAResource(t *testing.T) {
	texts, err := compose("home")
	if err != nil {
		t.Fatal(err)
	}
	project := &record{}
	if err := yaml.Unmarshal(texts[recordFile], project); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		given Resource
		want  string
	}{
		{Resource{Kind: "Room"}, "home/v1 Room"},
		{Resource{Kind: "Door", Version: "v2beta1"}, "home/v2beta1 Door"},
		{Resource{"apps", "v1", "Deployment"}, "apps/v1 Deployment"},
		{Resource{Kind: "Light"}, "--version is needed"},
		{Resource{Group: "ship", Kind: "Frigate"}, "--version is needed"},
		{Resource{}, "--kind is needed"},
		{Resource{"home", "v1", "door"}, "--kind cannot be"},
		{Resource{"home", "v1", "Front-Door"}, "--kind cannot be"},
		{Resource{"home", "v1", "Door\n"}, "--kind cannot be"},
		{Resource{"home", "v1", strings.Repeat("D", 60)}, "--kind cannot be"},
		{Resource{"Home", "v1", "Door"}, "--group cannot be"},
		{Resource{"1home", "v1", "Door"}, "--group cannot be"},
		{Resource{strings.Repeat("h.", 120) + "h", "v1", "Door"}, "--group cannot be"},
		{Resource{"home", "v1.0", "Door"}, "--version cannot be"},
		{Resource{"home", "../v1", "Door"}, "--version cannot be"},
	} {
		resource, err := project.complete(test.given)
		got := resource.String()
		if failure.ExitCode(err) == failure.ExitMisuse {
			got = err.Error()
		}
		if !strings.HasPrefix(got, test.want) {
			t.Errorf("%+v: got %s (%v), want %s", test.given, got, err, test.want)
		}
	}
}

func TestAcceptedNamesSuitGoAndKubernetes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	word := func(pieces ...string) (text string) {
		for range 1 + random.IntN(3) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	accepted := 0
	for range 5000 {
		r := Resource{word("a", "go", "1", "-", ".", "/"), word("v", "v1", "alpha1", "-", "."), word("K", "k", "1", "-", "_", "É")}
		if r.check(DefaultDomain) != nil {
			continue
		}
		accepted++
		problems := validation.IsDNS1123Subdomain(r.Group + "." + DefaultDomain)
		problems = append(problems, validation.IsDNS1035Label(r.Version)...)
		problems = append(problems, validation.IsDNS1035Label(strings.ToLower(r.Kind))...)
		if len(problems) > 0 || !token.IsIdentifier(r.alias()) || !token.IsIdentifier(r.Kind) || !token.IsExported(r.Kind) {
			t.Errorf("%+v is accepted: %v", r, problems)
		}
	}
	if accepted == 0 {
		t.Error("no name was accepted")
	}
}
