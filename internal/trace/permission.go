package trace

import (
	"regexp"
	"strings"
)

// Permission is one verb on one resource or URL.
type Permission struct {
	Verb  string `json:"verb"`
	Group string `json:"group,omitempty"`
	// Resource includes the subresource, as in "deployments/scale".
	Resource string `json:"resource,omitempty"`
	// Namespace is empty for the whole cluster.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	URL       string `json:"url,omitempty"`
}

// Permission returns what the entry's request needed.
func (e Entry) Permission() Permission {
	p := Permission{Verb: e.Request.Verb, URL: e.Request.URL}
	if p.URL == "" {
		p.Group, p.Namespace, p.Name = e.Object.Group, e.Object.Namespace, e.Object.Name
		p.Resource = strings.TrimSuffix(e.Object.Resource+"/"+e.Request.Subresource, "/")
	}
	return p
}

// The API server's wordings of a refusal.
var (
	refusedResource = regexp.MustCompile(`(?:"([^"]*)" is forbidden: )?User "[^"]*" cannot (\S+) resource "([^"]+)" in API group "([^"]*)"(?: in the namespace "([^"]+)")?`)
	refusedURL      = regexp.MustCompile(`User "[^"]*" cannot (\S+) path "([^"]+)"`)
	ruleNotHeld     = regexp.MustCompile(`\{APIGroups:\[(.*?)\], Resources:\[(.*?)\],(?: ResourceNames:\[.*?\],)? Verbs:\[(.*?)\]\}`)
)

// MissingPermissions reads the API server's reason for a refusal. To create a role or a binding, one must hold
// all that it grants, so there may be many.
func MissingPermissions(message string) []Permission {
	if m := refusedResource.FindStringSubmatch(message); m != nil {
		return []Permission{{Name: m[1], Verb: m[2], Resource: m[3], Group: m[4], Namespace: m[5]}}
	}
	if m := refusedURL.FindStringSubmatch(message); m != nil {
		return []Permission{{Verb: m[1], URL: m[2]}}
	}
	_, rules, _ := strings.Cut(message, "permissions not currently held")
	var missing []Permission
	for _, m := range ruleNotHeld.FindAllStringSubmatch(rules, -1) {
		for _, group := range quotedWords(m[1]) {
			for _, resource := range quotedWords(m[2]) {
				for _, verb := range quotedWords(m[3]) {
					missing = append(missing, Permission{Verb: verb, Group: group, Resource: resource})
				}
			}
		}
	}
	return missing
}

func quotedWords(list string) []string {
	words := strings.Fields(list)
	for i, word := range words {
		words[i] = strings.Trim(word, `"`)
	}
	return words
}
