package workspace

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/ctrldev/ctrldev/internal/deploy"
	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/runner/manager"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/readiness"
	"github.com/ctrldev/ctrldev/internal/trace/recorder"
)

const (
	// recentEntries is how much of the recording a judgement goes back.
	recentEntries = 3000
	// surveyLimit ends the wait for a cluster whose lists hang, as they do on a conversion webhook that is paused.
	surveyLimit = 15 * time.Second
	// catchUpLimit is how long `status` waits for the recorder.
	catchUpLimit = 2 * time.Second
	// textLimit, in characters, is for a name or a hint.
	textLimit = 400
)

// Sample is one of the project's samples, with its judgement.
type Sample struct {
	trace.Ref
	readiness.Verdict
	// absent says that waiting cannot help, as the cluster did not take it.
	absent bool
}

// String is the sample's name and its verdict, on one line.
func (s Sample) String() string {
	return term.Shorten(s.Ref.String(), textLimit) + " is " + s.Verdict.String()
}

// Report adds the next step to String.
func (s Sample) Report() string {
	lines := []string{s.String()}
	if s.State == readiness.Stuck && s.Hint != "" {
		for line := range strings.SplitSeq("next: "+s.Hint, "\n") {
			lines = append(lines, term.Shorten(line, textLimit))
		}
	}
	return strings.Join(lines, "\n")
}

// judge gives the verdicts on a project's samples, from its cluster and from what history has been told.
type judge struct {
	*Workspace
	client  *kube.Client
	history readiness.History
	// watchesRead is when the recording was last searched for the manager's watches.
	watchesRead time.Time
}

func (w *Workspace) newJudge() (*judge, error) {
	client, err := kube.Connect(w.Files.Kubeconfig())
	return &judge{Workspace: w, client: client}, err
}

// JudgeSamples says of each sample whether it is ready, and if not, why.
func (w *Workspace) JudgeSamples(ctx context.Context, status Status) ([]Sample, error) {
	if status.Manager == nil {
		return nil, nil
	}
	j, err := w.newJudge()
	if err != nil {
		return nil, err
	}
	catchingUp, cancel := context.WithTimeout(ctx, catchUpLimit)
	defer cancel()
	w.resumeRecorder(ctx)
	if err := recorder.Sync(catchingUp, w.Files, j.client); err != nil {
		w.UI.Debugf("The samples are judged without the latest of the recording: %v", err)
	}
	return j.judgeOnce(ctx, status)
}

// GlanceAtSamples is JudgeSamples that does not wait for the recorder, and warns of what is stuck.
func (w *Workspace) GlanceAtSamples(ctx context.Context, status Status) ([]Sample, error) {
	if status.Manager == nil {
		return nil, nil
	}
	j, err := w.newJudge()
	if err != nil {
		return nil, err
	}
	samples, err := j.judgeOnce(ctx, status)
	for _, sample := range samples {
		// Of one that is absent, the user has just been warned.
		if sample.State == readiness.Stuck && !sample.absent {
			w.UI.Warnf("%s", sample)
		}
	}
	return samples, err
}

func (j *judge) judgeOnce(ctx context.Context, status Status) ([]Sample, error) {
	if err := j.recording().Read(ctx, trace.Query{Last: recentEntries}, j.remember); err != nil && !errors.Is(err, fs.ErrNotExist) {
		j.UI.Debugf("The samples are judged without the recording: %v", err)
	}
	return j.judge(ctx, status)
}

func (j *judge) recording() *trace.Recording { return trace.Live(recorder.Dir(j.Files)) }

func (j *judge) remember(e trace.Entry) error {
	j.history.Add(e)
	return nil
}

func (j *judge) judge(ctx context.Context, status Status) ([]Sample, error) {
	applied, err := deploy.CurrentSamples(j.Files)
	if err != nil || len(applied) == 0 {
		return nil, err
	}
	own, err := deploy.CustomResources(j.Files)
	if err != nil {
		return nil, err
	}
	refs := make([]trace.Ref, len(applied))
	for i, sample := range applied {
		refs[i] = trace.Ref{Group: sample.Group, Kind: sample.Kind, Namespace: sample.Namespace, Name: sample.Name}
	}
	ctx, cancel := context.WithTimeout(ctx, surveyLimit)
	defer cancel()
	world, err := readiness.Survey(ctx, j.client, refs, &j.history, readiness.Circumstances{
		Now: time.Now(), SimulatedPods: status.Cluster.SimulatedPods, ManagerDown: whyDown(status), Grants: RBACStyle(j.Files),
	})
	if err != nil {
		return nil, err
	}

	isOwn := func(ref trace.Ref) bool {
		return slices.ContainsFunc(own, func(resource schema.GroupResource) bool { return resource.Group == ref.Group })
	}
	anyOwn := slices.ContainsFunc(refs, isOwn)
	var samples []Sample
	for i, ref := range refs {
		sample := Sample{Ref: ref, Verdict: world.Judge(ref)}
		if sample.Untouched && sample.State == readiness.Stuck && j.readWatches(ctx) {
			sample.Verdict = world.Judge(ref)
		}
		// Beside the project's own kinds, the others only set the scene.
		scene := anyOwn && !isOwn(ref) || ref.Kind == "Namespace" && scheme.Scheme.IsGroupRegistered(ref.Group)
		if problem := applied[i].Problem; problem != "" {
			sample.absent = true
			sample.Verdict = readiness.Verdict{State: readiness.Stuck, Cause: problem, Hint: "correct it, or choose other samples with --samples"}
		} else if scene {
			continue
		}
		samples = append(samples, sample)
	}
	return samples, nil
}

// readWatches searches the whole recording, as timelines leave watches out. It reports whether it did so.
func (j *judge) readWatches(ctx context.Context) bool {
	const again = 30 * time.Second
	if time.Since(j.watchesRead) < again {
		return false
	}
	j.watchesRead = time.Now()
	return j.recording().Scan(ctx, trace.Query{}, func(e trace.Entry) error {
		if e.Request != nil && e.Request.Outcome == trace.Routine {
			j.history.Add(e)
		}
		return nil
	}) == nil
}

func whyDown(status Status) string {
	if status.Manager == nil {
		return ""
	}
	main := *status.Manager
	main.Name = ""
	for _, m := range append([]manager.Status{main}, status.others()...) {
		if m.State != manager.Ready && m.State != manager.Starting {
			return strings.TrimSuffix(manager.Title(m.Name)+" is "+string(m.State)+": "+m.Reason, ": ")
		}
	}
	return ""
}
