package check

import (
	"slices"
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
	roundTrips        Property = "round-trips"
	permitted         Property = "permitted"

	installs       Property = "installs"
	compatibleCRDs Property = "compatible CRDs"
	keepsPods      Property = "keeps pods"
	keepsChildren  Property = "keeps children"
	keepsFields    Property = "keeps fields"
	readable       Property = "readable"
	updatable      Property = "updatable"
	reconciled     Property = "reconciled"
	writesAccepted Property = "writes accepted"
	deletable      Property = "deletable"

	scales Property = "scales"
)

func properties() []Property {
	return []Property{settles, becomesReady, idempotent, repairsDrift, survivesCrashes, survivesAPIErrors, levelTriggered, cleansUp, reportsStatus, roundTrips, permitted}
}

// wholeUpgradeProperties are those of --upgrade-from that are about no one sample.
func wholeUpgradeProperties() []Property {
	return []Property{compatibleCRDs, installs, settles, permitted}
}

func sampleUpgradeProperties() []Property {
	return []Property{keepsPods, keepsChildren, keepsFields, readable, updatable, reconciled, writesAccepted, deletable}
}

func scaleProperties() []Property { return []Property{settles, becomesReady, scales, permitted} }

// allProperties has those of every kind of check, each once.
func allProperties() (all []Property) {
	for _, p := range slices.Concat(properties(), wholeUpgradeProperties(), sampleUpgradeProperties(), scaleProperties()) {
		if !slices.Contains(all, p) {
			all = append(all, p)
		}
	}
	return all
}

// slug is the name as it is written on a command line.
func (p Property) slug() string { return strings.ReplaceAll(strings.ToLower(string(p)), " ", "-") }

// Slugs returns the properties as they are written on a command line.
func Slugs() []string { return slugsOf(allProperties()) }

func slugsOf(properties []Property) (slugs []string) {
	for _, p := range properties {
		slugs = append(slugs, p.slug())
	}
	return slugs
}

// parseProperty takes a name or a slug. where says whose mistake another word is.
func parseProperty(where, text string) (Property, error) {
	for _, p := range allProperties() {
		if p.slug() == Property(text).slug() {
			return p, nil
		}
	}
	return "", failure.Hint(failure.Usage("%s: there is no property %q", where, text), "use one of %s", strings.Join(Slugs(), ", "))
}
