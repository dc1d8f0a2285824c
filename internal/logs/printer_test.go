package logs_test

import (
	"math/rand"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/logs"
	"github.com/ctrldev/ctrldev/internal/proc"
)

const (
	identity = `"controller": "view", "controllerGroup": "g", "controllerKind": "View", "View": {"name":"a","namespace":"ns"}, "namespace": "ns", "name": "a", "reconcileID": "1"`
	console  = "2026-01-02T03:04:05Z\t"
	zapStack = "sigs.k8s.io/controller-runtime/pkg/log.(*Sink[...]).Error\n\t/go/pkg/mod/sigs.k8s.io/controller-runtime@v0.1.0/pkg/log/log.go:1\n" +
		"example.com/m/internal/controller.(*R).Reconcile\n\t/my code/internal/controller/r.go:42\n"
	crash = "panic: runtime error: nil\n[signal SIGSEGV]\n\ngoroutine 7 [running]:\n" +
		"example.com/m/ctl.(*R).Run(0xc000, {0x1, 0x2})\n\t/src/ctl/r.go:9 +0x1d\ncreated by main.main in goroutine 1\n\t/src/main.go:3 +0x2\n\n" +
		"goroutine 1 [select]:\nmain.main()\n\t/src/main.go:4 +0x1\n"
)

var clock = regexp.MustCompile(`(?m)^\d\d:\d\d:\d\d `)

var formats = []struct{ name, input, want string }{
	{"console", console + "INFO\tReconciled\t{" + identity + `, "ready": 2, "why": "two words"}`, `INFO  view ns/a Reconciled ready=2 why="two words"`},
	{"console with logger and caller", console + "LEVEL(-2)\tsetup\tcmd/main.go:7\tstarting", "DEBUG setup starting"},
	{"console with a stack", console + "ERROR\tFailed\t{" + identity + `, "error": "no"}` + "\n" + zapStack + "plain", "ERROR view ns/a Failed: no at controller/r.go:42\nplain"},
	{"a word after an entry is no frame", console + "INFO\thello\nexample.com\nmore", "INFO  hello\nexample.com\nmore"},
	{"JSON", `{"level":"error","ts":1.7e9,"msg":"Failed",` + identity + `,"error":"two\nlines","stacktrace":"f\n\t/src/ctl/r.go:9"}`, `ERROR view ns/a Failed: two\nlines at ctl/r.go:9`},
	{"JSON with another name", `{"level":"info","msg":"Made",` + identity + `,"name":"child","spec":{"a": [1, 2]}}`, `INFO  view ns/a Made name=child spec={"a":[1,2]}`},
	{"a recovered panic", `{"level":"error","msg":"Observed a panic","panic":"nil","stacktrace":"goroutine 1:\npanic()\n\t/go/src/runtime/panic.go:7 +0x1\nf()\n\t/src/ctl/r.go:9 +0x2","stacktrace":"g\n\t/src/x/y.go:1"}`, "ERROR Observed a panic panic=nil at ctl/r.go:9"},
	{"slog", `{"time":"2026-01-02T03:04:05.1+01:00","level":"WARN","msg":"careful"}`, "WARN  careful"},
	{"klog", "W0102 03:04:05.000006       1 reflector.go:5] watch ended", "WARN  watch ended"},
	{"structured klog", `E0102 03:04:05.000006 1 c.go:5] "Failed" err="no \"way\"" controller="view" controllerKind="View" View="ns/a" at={"x": 1}`, `ERROR view ns/a Failed: no "way" at={"x": 1}`},
	{"long values", `{"level":"info","msg":"m","k":"` + strings.Repeat("é", 500) + `"}`, "INFO  m k=" + strings.Repeat("é", 120) + "…"},
	{"unknown lines", "same\nsame\n\n{\"no\":\"log\"}\n{broken\r", "same\nsame\n\n{\"no\":\"log\"}\n{broken"},
	{"control characters", "a\x1b[2Jb\u009b\u202e\n" + `{"level":"info","msg":"\u001b]0;x\u0007"}`, `a\x1b[2Jb\u009b\u202e` + "\n" + `INFO  \x1b]0;x\a`},
	{"repeats that take turns", strings.Repeat(console+"INFO\tone\n"+console+"INFO\ttwo\n", 4) + console + "INFO\tthree", "INFO  one\nINFO  two\nINFO  one (×3)\nINFO  two (×3)\nINFO  three"},
	{"a crash", crash + "next", "panic: runtime error: nil\n[signal SIGSEGV]\ngoroutine 7 [running]:\n  ctl.(*R).Run\n      /src/ctl/r.go:9\n" +
		"  created by main.main\n      /src/main.go:3\n… other goroutines: 1; `ctrldev logs --raw` shows them\nnext"},
}

func render(t *testing.T, filter logs.Filter, input string) string {
	t.Helper()
	var out strings.Builder
	p := logs.NewPrinter(&out, false, filter)
	if _, err := p.Write([]byte(input)); err != nil {
		t.Fatal(err)
	}
	if err := p.Close(); err != nil {
		t.Fatal(err)
	}
	return strings.TrimSuffix(clock.ReplaceAllString(out.String(), ""), "\n")
}

func TestFormats(t *testing.T) {
	for _, test := range formats {
		if got := render(t, logs.Filter{}, test.input); got != test.want {
			t.Errorf("%s:\n%s\nwant:\n%s", test.name, got, test.want)
		}
	}
}

func TestFilters(t *testing.T) {
	input := console + "DEBUG\tm1\n" + console + "INFO\tm2\t{" + identity + "}\n" +
		console + "ERROR\tm3\t" + `{"controller": "other", "namespace": "far", "name": "a"}` + "\n" + zapStack + "m4\npanic: m5\n"
	for filter, want := range map[logs.Filter]string{
		{}:                              "m1 m2 m3 m4 m5",
		{Level: "info"}:                 "m2 m3 m4 m5",
		{Level: "WARN"}:                 "m3 m4 m5",
		{Controller: "View"}:            "m2 m4 m5",
		{Object: "a"}:                   "m2 m3 m4 m5",
		{Object: "far/a"}:               "m3 m4 m5",
		{Object: "view/a"}:              "m2 m4 m5",
		{Object: "ns/a", Level: "warn"}: "m4 m5",
	} {
		got := strings.Join(regexp.MustCompile(`m\d|log\.go`).FindAllString(render(t, filter, input), -1), " ")
		if err := filter.Validate(); got != want || err != nil {
			t.Errorf("%+v shows %s, want %s; error: %v", filter, got, want, err)
		}
	}
	for _, filter := range []logs.Filter{{Level: "loud"}, {Object: "a/b/c"}, {Object: "ns/"}} {
		if err := filter.Validate(); failure.ExitCode(err) != failure.ExitMisuse {
			t.Errorf("%+v gives %v", filter, err)
		}
	}
}

func TestNothingIsHeldBackForGood(t *testing.T) {
	for input, want := range map[string]string{
		console + "ERROR\tlast\n":                   "last",
		"no newline":                                "no newline",
		strings.Repeat(console+"INFO\tagain\n", 10): "(×9)",
		crash: "goroutines: 1",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			var out proc.Tail
			_, _ = logs.NewPrinter(&out, true, logs.Filter{}).Write([]byte(input))
			for deadline := time.Now().Add(30 * time.Second); !strings.Contains(out.String(), want); time.Sleep(10 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("got %q", out.String())
				}
			}
		})
	}
}

func TestEndlessLineIsCut(t *testing.T) {
	if got := render(t, logs.Filter{}, strings.Repeat("x", 4<<20)+"\nnext"); len(got) > 1<<20 || !strings.HasSuffix(got, "x\nnext") {
		t.Errorf("got %d bytes", len(got))
	}
}

func TestDamagedLogsCannotDriveTheTerminal(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for range 3000 {
		input := []byte(formats[random.Intn(len(formats))].input)
		for range 1 + random.Intn(4) {
			const damage = "\x1b\x00\x9b\r\n\t\"\\{}=/ "
			input[random.Intn(len(input))] = damage[random.Intn(len(damage))]
		}
		rendersHarmlessly(t, string(input))
	}
}

func FuzzPrinter(f *testing.F) {
	for _, format := range formats {
		f.Add(format.input)
	}
	f.Fuzz(rendersHarmlessly)
}

func rendersHarmlessly(t *testing.T, input string) {
	got := render(t, logs.Filter{}, input)
	if !utf8.ValidString(got) || strings.ContainsFunc(got, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
		t.Fatalf("%q gives %q", input, got)
	}
}
