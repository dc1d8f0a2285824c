package check

import (
	"strings"

	"github.com/ctrldev/ctrldev/internal/failure"
)

// Property is something that a sound reconciler does.
type Property string

// The properties, by the names that reports use.
const (
	settles           Property = "settles"
	becomesReady      Property = "becomes ready"
	idempotent        Property = "idempotent"
	repairsDrift      Property = "repairs drift"
	survivesCrashes   Property = "survives crashes"
	survivesAPIErrors Property = "survives API errors"
	levelTriggered    Property = "level-triggered"
	cleansUp          Property = "cleans up"
	reportsStatus     Property = "reports status"
	permitted         Property = "permitted"
)

func properties() []Property {
	return []Property{settles, becomesReady, idempotent, repairsDrift, survivesCrashes, survivesAPIErrors, levelTriggered, cleansUp, reportsStatus, permitted}
}

// slug is the name as it is written on a command line.
func (p Property) slug() string { return strings.ReplaceAll(strings.ToLower(string(p)), " ", "-") }

// Slugs returns the properties as they are written on a command line.
func Slugs() (slugs []string) {
	for _, p := range properties() {
		slugs = append(slugs, p.slug())
	}
	return slugs
}

// parseProperty takes a name or a slug. where says whose mistake another word is.
func parseProperty(where, text string) (Property, error) {
	for _, p := range properties() {
		if p.slug() == Property(text).slug() {
			return p, nil
		}
	}
	return "", failure.Hint(failure.Usage("%s: there is no property %q", where, text), "use one of %s", strings.Join(Slugs(), ", "))
}
