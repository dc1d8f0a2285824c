package web

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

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
	More    bool     `json:"more"`
	Cut     bool     `json:"cut"`
	Loading bool     `json:"loading,omitempty"`
	Problem *Problem `json:"problem,omitempty"`
}

// newest returns as many of the last rows that pass as the page wants, in reverse, and whether there are more.
func newest[T any](rows []T, query url.Values, passes func(*T) bool) (picked []T, more bool) {
	limit, err := strconv.Atoi(query.Get("limit"))
	if err != nil || limit <= 0 {
		limit = usualLimit
	}
	picked = []T{}
	for i := len(rows) - 1; i >= 0; i-- {
		if !passes(&rows[i]) {
			continue
		}
		if len(picked) == limit {
			return picked, true
		}
		picked = append(picked, rows[i])
	}
	return picked, false
}

// searchIn returns the words that the page is searching for, in lower case.
func searchIn(query url.Values) []string { return strings.Fields(strings.ToLower(query.Get("search"))) }

func mentions(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}
