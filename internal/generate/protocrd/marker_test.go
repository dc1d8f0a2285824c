package protocrd

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestQuotedArgumentsStayText(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	text := func() (text string) {
		pieces := []string{"a", " ", ",", ";", "=", ":", `"`, "'", "`", `\`, "{", "}", "é", "rule=", "\n"}
		for range random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	quote := func(text string) string {
		if strconv.CanBackquote(text) && random.IntN(2) == 0 {
			return "`" + text + "`"
		}
		return strconv.Quote(text)
	}
	for range 2000 {
		one, many := text(), []string{text(), text()}
		line := fmt.Sprintf("+%s:one=%s, many=%s;%s,flag=true", resource, quote(one), quote(many[0]), quote(many[1]))
		var (
			gotOne  string
			gotMany []string
			flag    bool
		)
		m, _, err := parseMarker(position{marker: line}, onKind)
		if err == nil {
			err = m.scan(map[string]any{"one": &gotOne, "many": &gotMany, "flag": &flag})
		}
		if err != nil || gotOne != one || !slices.Equal(gotMany, many) || !flag {
			t.Fatalf("%s gave %q, %q, %t and %v", line, gotOne, gotMany, flag, err)
		}
	}
}
