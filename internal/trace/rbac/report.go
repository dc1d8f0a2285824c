package rbac

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/trace"
)

// Report is what the manager lacked, and what it had and did not use.
type Report struct {
	// User is the manager's ServiceAccount.
	User string `json:"user"`
	// Since is when the recording begins, and Dropped says that a part of it is missing.
	Since   time.Time `json:"since,omitzero"`
	Dropped bool      `json:"dropped"`

	Refused []Refusal `json:"refused"`
	// Markers grant all that was refused and is still not allowed.
	Markers []string `json:"markers"`
	Unused  []Unused `json:"unused"`

	// Others are for the accounts of the project's other managers.
	Others []*Report `json:"others,omitempty"`

	style Style
}

// Lacks reports whether some manager was refused what its roles still do not allow.
func (r *Report) Lacks() bool {
	return len(r.Markers) > 0 || slices.ContainsFunc(r.Others, (*Report).Lacks)
}

// Refusal is a permission that the manager was refused for lack of.
type Refusal struct {
	trace.Permission
	Count int       `json:"count"`
	Last  time.Time `json:"last"`
	// GrantedSince says that the roles allow it now.
	GrantedSince bool   `json:"grantedSince"`
	Marker       string `json:"marker"`
}

// Unused are verbs that a role grants on a resource, and that no recorded request needed.
type Unused struct {
	// Role is "ClusterRole name" or "Role namespace/name".
	Role     string   `json:"role"`
	Group    string   `json:"group,omitempty"`
	Resource string   `json:"resource,omitempty"`
	URL      string   `json:"url,omitempty"`
	Verbs    []string `json:"verbs"`
}

// Cluster knows what the manager's account may do now.
type Cluster interface {
	Grants(ctx context.Context) ([]Grant, error)
	Allows(ctx context.Context, p trace.Permission) (bool, error)
}

// Analyse compares the recorded requests of the manager, who is user, with its roles.
func Analyse(ctx context.Context, recording *trace.Recording, user string, cluster Cluster, style Style) (*Report, error) {
	r := &Report{style: style, User: user, Refused: []Refusal{}, Markers: []string{}}
	used := map[trace.Permission]bool{}
	err := recording.Scan(ctx, trace.Query{}, func(e trace.Entry) error {
		if r.Since.IsZero() {
			r.Since = e.Time
		}
		r.Dropped = r.Dropped || e.Notice != nil && e.Notice.Type == trace.Dropped
		if e.Request == nil || !e.Request.Manager || e.Request.User != user {
			return nil
		}
		for _, p := range neededBy(e) {
			used[p] = true
		}
		for _, missing := range e.Request.Missing {
			r.noteRefusal(missing, e.Time)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	var missing []trace.Permission
	for i, refusal := range r.Refused {
		if r.Refused[i].GrantedSince, err = cluster.Allows(ctx, refusal.Permission); err != nil {
			return nil, err
		}
		if !r.Refused[i].GrantedSince {
			missing = append(missing, refusal.Permission)
		}
	}
	r.Markers = append(r.Markers, style.Lines(missing)...)
	grants, err := cluster.Grants(ctx)
	r.Unused = unused(grants, used)
	return r, err
}

// neededBy returns the permissions that a request has shown the manager to want, whether or not it had them.
func neededBy(e trace.Entry) []trace.Permission {
	p := e.Permission()
	also := func(verb string) []trace.Permission {
		other := p
		other.Verb = verb
		return []trace.Permission{p, other}
	}
	switch {
	case p.Verb == "watch":
		// An informer that streams its first list falls back to a plain one on other servers.
		return also("list")
	case e.Request.Outcome == trace.Created:
		return also("create")
	default:
		return append(e.Request.Missing, p)
	}
}

// noteRefusal counts refusals that differ only in the object's name as one.
func (r *Report) noteRefusal(p trace.Permission, at time.Time) {
	i := slices.IndexFunc(r.Refused, func(known Refusal) bool {
		known.Name = p.Name
		return known.Permission == p
	})
	if i < 0 {
		i, r.Refused = len(r.Refused), append(r.Refused, Refusal{Marker: r.style.Lines([]trace.Permission{p})[0]})
	}
	r.Refused[i].Permission, r.Refused[i].Last = p, at
	r.Refused[i].Count++
}

// Describe says what a permission is for, as in "list deployments.apps in the whole cluster".
func Describe(p trace.Permission) string {
	if p.URL != "" {
		return p.Verb + " " + p.URL
	}
	where := "the whole cluster"
	if p.Namespace != "" {
		where = "namespace " + p.Namespace
	}
	return fmt.Sprintf("%s %s in %s", p.Verb, qualified(p.Group, p.Resource), where)
}

// qualified is a resource as kubectl takes it.
func qualified(group, resource string) string {
	resource, subresource, _ := strings.Cut(resource, "/")
	return strings.TrimSuffix(strings.TrimSuffix(resource+"."+group, ".")+"/"+subresource, "/")
}

func (u Unused) subject() string { return cmp.Or(u.URL, qualified(u.Group, u.Resource)) }
