package web

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/trace"
)

// usualLimit is how many rows a request gets that does not say.
const usualLimit = 100

// reference names an object, as the timeline does.
type reference = trace.Ref

// referenceIn returns the object that the page has selected, or an empty one.
func referenceIn(query url.Values) reference {
	return reference{Group: query.Get("group"), Kind: query.Get("kind"), Namespace: query.Get("namespace"), Name: query.Get("name")}
}

// feedView is the end of the timeline or of the log.
type feedView[Row any] struct {
	// Rows are the newest first.
	Rows []Row `json:"rows"`
	// More says that a higher limit would give more rows, and Cut that there were earlier ones than any limit gives.
	More bool `json:"more"`
	Cut  bool `json:"cut"`
	// Newest is the time up to which the view goes. A page that is paused asks for that moment again, as "until".
	Newest  time.Time `json:"newest,omitzero"`
	Loading bool      `json:"loading,omitempty"`
	Problem *Problem  `json:"problem,omitempty"`
}

// timed is a row of a feed.
type timed interface{ began() time.Time }

// timeIn is zero if the page has not given that parameter.
func timeIn(query url.Values, name string) time.Time {
	at, _ := time.Parse(time.RFC3339Nano, query.Get(name))
	return at
}

// newest returns as many of the last rows that pass as the page wants, in reverse, and whether there are more.
// A page that is scrolled down gives "keep", so that new rows do not push out those that are being read.
func newest[T timed](rows []T, query url.Values, passes func(*T) bool) (picked []T, more bool) {
	limit, err := strconv.Atoi(query.Get("limit"))
	if err != nil || limit <= 0 {
		limit = usualLimit
	}
	picked = []T{}
	until, keep := timeIn(query, "until"), timeIn(query, "keep")
	for i := len(rows) - 1; i >= 0; i-- {
		if !passes(&rows[i]) || !until.IsZero() && rows[i].began().After(until) {
			continue
		}
		if len(picked) >= limit && (keep.IsZero() || rows[i].began().Before(keep)) {
			return picked, true
		}
		picked = append(picked, rows[i])
	}
	return picked, false
}

// searchIn returns the words that the page is searching for, in lower case.
func searchIn(query url.Values) []string { return strings.Fields(strings.ToLower(query.Get("search"))) }

// searchable is the text in which to find a row: what it shows, and its object also as KIND/NAME.
func searchable(at time.Time, object reference, words ...string) string {
	words = append(words, at.Local().Format("15:04:05.000"), object.String(), object.Kind+"/"+object.Name)
	return strings.ToLower(strings.Join(words, " "))
}

func mentions(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}
