package readiness

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/rbac"
)

const (
	// What has not changed for so long is stuck. Real pods have images to pull and programs to start.
	simulatedPatience, realPatience = 20 * time.Second, 90 * time.Second
	// firstSign is how long the manager has to show that it has seen an object.
	firstSign = 10 * time.Second
	// calm is how long an object that never says it is ready must be left alone to count as such.
	calm = 3 * time.Second
)

var (
	// callsPod matches the failure of a call to a pod, to a Service, or through the API server to a container.
	callsPod = regexp.MustCompile(`dial (?:tcp|udp)|no such host|i/o timeout|connection refused|no route to host|network is unreachable|` +
		`context deadline exceeded|error dialing backend|unable to upgrade connection|no preferred addresses found|Pod/(?:exec|portforward|proxy|log) `)
	lacksAccount = regexp.MustCompile(`NoCredentialProviders|failed to refresh cached credentials|no EC2 IMDS role|MissingRegion|Missing Region|` +
		`could not find default credentials|DefaultAzureCredential`)
)

// Judge says how far an object is from working, and why.
func (w *World) Judge(ref trace.Ref) Verdict {
	o := w.objects[ref]
	if o == nil {
		return stuck("it does not exist").hint("`ctrldev up` creates it again")
	}
	f := w.familyOf(o)
	v := w.judge(o, f)
	v.HasReadiness = f.hasReadiness()
	if v.State == Progressing && w.Now.Sub(f.changed) > w.patience() {
		v.State = Stuck
	}
	if v.State == Stuck && v.Hint == "" {
		v = v.hint("`ctrldev trace %s/%s` shows what has happened", strings.ToLower(o.Kind), o.Name)
	}
	return v
}

func (w *World) patience() time.Duration {
	if w.SimulatedPods {
		return simulatedPatience
	}
	return realPatience
}

// judge goes from the causes that explain the most to those that explain the least.
func (w *World) judge(o *Object, f family) Verdict {
	trouble := w.troubleOf(o, 0)
	untouched := !o.builtIn() && !o.Passive && !o.hasStatus && len(o.Finalizers) == 0 && len(f.members) == 1 &&
		f.handled.IsZero() && f.failure.last == nil && f.refusal.last == nil
	waits := trouble.at != nil || untouched
	switch {
	case w.ManagerDown != "" && (waits || f.edited.After(f.handled)):
		return stuck("%s", w.ManagerDown).hint("see `ctrldev status` and `ctrldev logs`")
	case f.stands(f.refusal, w.Now) && (waits || f.refusal.goesOn(w.Now)):
		return w.refused(f.refusal)
	case f.loop != nil:
		return stuck("%s", f.loop.Notice.Message)
	}
	general := w.history.recallGeneral()
	if last := general.refusal.last; last != nil && w.Now.Sub(last.Time) < retryLimit && general.refusal.count >= persistentAfter &&
		(trouble.at == o || untouched || o.Own.State == "" && f.failure.goesOn(w.Now)) {
		return w.refused(general.refusal)
	}
	if untouched {
		return w.judgeUntouched(o, general)
	}
	if trouble.at != nil && trouble.at.builtIn() {
		return trouble.Verdict
	}

	// Its workloads are ready, so what is left is between the manager and them.
	v := trouble.Verdict
	switch failure := f.failure; {
	case trouble.at != nil && trouble.at.alwaysReports():
		return v
	case f.stands(failure, w.Now) && (waits || failure.goesOn(w.Now) && (o.Own.State == "" || endsReconcile(failure.last))):
		v = progressing("its last reconcile failed: %s", describeFailure(failure.last))
		if failure.count >= persistentAfter && failure.last.Time.Sub(failure.first) > passLength || trouble.State == Stuck {
			v.State = Stuck
		}
	case waits:
	case !o.builtIn() && !f.hasReadiness() && f.lastWordIsWarning(w.Now):
		v = progressing("the manager warns of it, and has done nothing since: %s", f.event.Event.Message)
	case o.Own.State == "" && !o.builtIn() && !o.Passive && w.Now.Sub(f.changed) < calm:
		return progressing("the manager has only just worked on it")
	default:
		return Verdict{State: Ready}
	}
	return w.nameNeed(v, f)
}

func (w *World) judgeUntouched(o *Object, general past) (v Verdict) {
	namespaces, known := w.history.watchedIn(o)
	switch last := general.failure.last; {
	case w.Now.Sub(o.Created) < firstSign:
		v = progressing("the manager has not reconciled it yet")
	case last != nil && w.Now.Sub(last.Time) < retryLimit:
		v = stuck("the manager has never reconciled it, and reports: %s", describeFailure(last)).hint("see `ctrldev logs`")
	case known && len(namespaces) == 0:
		v = stuck("the manager has never reconciled it: it does not watch any %s", o.Kind).
			hint("see whether `ctrldev logs` shows that controller starting, or choose other samples with --samples")
	case known && !slices.Contains(namespaces, "") && !slices.Contains(namespaces, o.Namespace):
		v = stuck("the manager has never reconciled it: it watches that kind only in namespace %s", strings.Join(namespaces, ", ")).
			hint("give the sample that metadata.namespace")
	default:
		v = stuck("the manager has neither written nor logged anything for it").hint("see whether `ctrldev logs` shows that controller starting")
	}
	v.Untouched = true
	return v
}

func (w *World) refused(s streak) Verdict {
	missing := s.last.Request.Missing
	if len(missing) == 0 {
		return stuck("the manager was refused: %s", s.last.Request.Message)
	}
	return stuck("the manager may not %s", rbac.Describe(missing[0])).hint("paste %s: %s", w.Grants.Place(), strings.Join(w.Grants.Lines(missing), "\n"))
}

// endsReconcile is false of an error that the manager may have logged in passing, or a request that it can do without.
func endsReconcile(e *trace.Entry) bool {
	return e.Log != nil && strings.HasPrefix(e.Log.Message, reconcilerError)
}

func describeFailure(e *trace.Entry) string {
	if e.Log != nil {
		return strings.TrimPrefix(e.Log.Message, reconcilerError+": ")
	}
	return strings.TrimPrefix(e.Summary(), e.Request.Actor+" ")
}

// nameNeed says so if the cause is something that a development cluster does not have.
func (w *World) nameNeed(v Verdict, f family) Verdict {
	const useKind = "run its pods for real: `ctrldev down`, then `ctrldev up --cluster kind`"
	const mapIt = "say what answers for that pod under `operands` in ctrldev.yaml, or " + useKind
	call := w.unansweredCall(f)
	switch simulated := w.SimulatedPods && f.has(kindPod); {
	case lacksAccount.MatchString(v.Cause):
		v.State, v.Needs, v.Cause = Stuck, Cloud, "it needs a cloud account: "+v.Cause
		return v.hint("pass the credentials with --env NAME")
	case call != nil:
		// The manager may only be polling that pod, and be held up by something else.
		if strings.Contains(v.Cause, call.Message) {
			v.Cause = ""
		}
		v.Needs, v.Cause = Operand, strings.TrimSuffix("it needs a real operand: "+call.Message+"; "+v.Cause, "; ")
		return v.hint(mapIt)
	case simulated && callsPod.MatchString(v.Cause):
		v.Needs, v.Cause = Operand, "it needs a real operand, and its pods are simulated: "+v.Cause
		return v.hint(useKind)
	case simulated && w.Now.Sub(f.changed) > w.patience():
		v.Cause += "; its pods are ready, but they are simulated and do nothing"
		return v.hint("%s", cmp.Or(v.Hint, useKind))
	default:
		return v
	}
}

func containsWords(text, words string) bool {
	return strings.Contains(text, strings.TrimRight(strings.TrimSpace(words), "."))
}
