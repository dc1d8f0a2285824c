package debug

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const emptyLaunchFile = "{\n    \"version\": \"0.2.0\",\n    \"configurations\": []\n}\n"

type attachConfiguration struct {
	Name           string     `json:"name"`
	Type           string     `json:"type"`
	Request        string     `json:"request"`
	Mode           string     `json:"mode"`
	DebugAdapter   string     `json:"debugAdapter"`
	Host           string     `json:"host"`
	Port           int        `json:"port"`
	SubstitutePath []pathRule `json:"substitutePath,omitempty"`
}

type pathRule struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// vscodeFile maps the workspace to linkedRoot, unless that is empty.
func vscodeFile(opts IDEOptions, linkedRoot string) ideFile {
	want := attachConfiguration{
		Name: opts.name(), Type: "go", Request: "attach", Mode: "remote", DebugAdapter: "dlv-dap",
		Host: "127.0.0.1", Port: opts.Port,
	}
	if linkedRoot != "" {
		want.SubstitutePath = []pathRule{{From: "${workspaceFolder}", To: linkedRoot}}
	}
	return ideFile{
		name:   ".vscode/launch.json",
		byHand: fmt.Sprintf("VS Code needs this among its configurations:\n    %s", encode(want)),
		update: func(current []byte) ([]byte, error) { return mergeLaunchFile(current, want) },
	}
}

// mergeLaunchFile adds want to launch.json or brings it up to date there, and keeps every other byte.
func mergeLaunchFile(current []byte, want attachConfiguration) ([]byte, error) {
	text, hasMark := bytes.CutPrefix(current, []byte("\ufeff"))
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte(emptyLaunchFile)
	}
	file, err := hujson.Parse(bytes.Clone(text))
	if err != nil {
		return nil, fmt.Errorf("it is not valid JSON (%s)", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	top, ok := file.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("it holds no JSON object")
	}
	style := layoutOf(text, top)
	if file.Find("/configurations") == nil {
		style.addMember(top, 1, "configurations", hujson.Value{Value: &hujson.Array{}})
	}
	list, ok := file.Find("/configurations").Value.(*hujson.Array)
	if !ok {
		return nil, errors.New("its configurations are no list")
	}

	ours := slices.IndexFunc(list.Elements, func(element hujson.Value) bool {
		return bytes.Equal(plainJSON(element.Find("/name")), encode(want.Name))
	})
	if ours < 0 {
		ours = len(list.Elements)
		style.addElement(list, 2, hujson.Value{Value: &hujson.Object{}})
	}
	if err := style.setMembers(&list.Elements[ours], want); err != nil {
		return nil, err
	}
	if hasMark {
		return append([]byte("\ufeff"), file.Pack()...), nil
	}
	return file.Pack(), nil
}

// setMembers leaves alone what the user added to the configuration.
func (l layout) setMembers(entry *hujson.Value, want attachConfiguration) error {
	wanted, err := hujson.Parse(encode(want))
	if err != nil {
		return err
	}
	object := entry.Value.(*hujson.Object)
	for _, member := range wanted.Value.(*hujson.Object).Members {
		name := member.Name.Value.(hujson.Literal).String()
		if existing := entry.Find("/" + name); existing == nil {
			l.addMember(object, 3, name, member.Value)
		} else if rules, isList := existing.Value.(*hujson.Array); isList && name == "substitutePath" {
			l.setRule(rules, want.SubstitutePath[0], member.Value.Value.(*hujson.Array).Elements[0])
		} else if !bytes.Equal(plainJSON(existing), member.Value.Pack()) {
			existing.Value = member.Value.Value
		}
	}
	return nil
}

// setRule puts a rule, which is also given as parsed, among the user's own.
func (l layout) setRule(rules *hujson.Array, want pathRule, parsed hujson.Value) {
	first := slices.IndexFunc(rules.Elements, func(rule hujson.Value) bool { return decode[pathRule](plainJSON(&rule)).From == want.From })
	if first >= 0 && decode[pathRule](plainJSON(&rules.Elements[first])) == want {
		return
	}
	if l.addElement(rules, 4, parsed); first >= 0 {
		// Delve takes the first rule that matches.
		ours, theirs := &rules.Elements[len(rules.Elements)-1], &rules.Elements[first]
		ours.Value, theirs.Value = theirs.Value, ours.Value
	}
}

// plainJSON returns a value without its comments and spaces.
func plainJSON(value *hujson.Value) json.RawMessage {
	if value == nil {
		return nil
	}
	plain := value.Clone()
	plain.Minimize()
	return plain.Pack()
}

// layout is how a file ends and indents its lines.
type layout struct{ newline, indent string }

func layoutOf(text []byte, top *hujson.Object) layout {
	l := layout{"\n", "    "}
	if bytes.Contains(text, []byte("\r\n")) {
		l.newline = "\r\n"
	}
	if len(top.Members) > 0 {
		before := string(top.Members[0].Name.BeforeExtra)
		if last := before[strings.LastIndex(before, "\n")+1:]; last != "" && strings.TrimSpace(last) == "" {
			l.indent = last
		}
	}
	return l
}

func (l layout) addMember(object *hujson.Object, depth int, name string, value hujson.Value) {
	value.BeforeExtra = hujson.Extra(" ")
	key := hujson.Value{BeforeExtra: l.openLine(&object.AfterExtra, depth), Value: hujson.String(name)}
	object.Members = append(object.Members, hujson.ObjectMember{Name: key, Value: value})
}

func (l layout) addElement(list *hujson.Array, depth int, value hujson.Value) {
	value.BeforeExtra = l.openLine(&list.AfterExtra, depth)
	list.Elements = append(list.Elements, value)
}

// openLine returns what goes before a new last item. The comments in closing belong to the items before it.
func (l layout) openLine(closing *hujson.Extra, depth int) hujson.Extra {
	comments := strings.TrimRight(string(*closing), " \t\r\n")
	*closing = hujson.Extra(l.newline + strings.Repeat(l.indent, depth-1))
	return hujson.Extra(comments + l.newline + strings.Repeat(l.indent, depth))
}
