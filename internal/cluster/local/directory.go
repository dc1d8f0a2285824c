package local

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/ctrldev/ctrldev/internal/envtest"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

// The processes of a cluster. Each has a .pid and a .log file.
const (
	supervisor        = "supervisor"
	etcd              = string(envtest.Etcd)
	apiServer         = string(envtest.APIServer)
	controllerManager = string(envtest.ControllerManager)
	scheduler         = string(envtest.Scheduler)
	kwok              = "kwok"
)

// servers returns what the supervisor runs, each after those that it depends on.
func servers() []string { return []string{etcd, apiServer, controllerManager, scheduler, kwok} }

const (
	recordFormat = 1
	recordFile   = "cluster.json"
	etcdDataDir  = "etcd"
	auditPolicy  = "audit-policy.yaml"
	auditLog     = "audit.log"

	failureLines = 10
)

// record is what the supervisor runs.
type record struct {
	Assets envtest.Assets `json:"assets"`
	Port   int            `json:"port"`
	// Served says that the API server has answered once, so that there may be objects to keep.
	Served bool `json:"served"`
	// rebuilt says that the record's file is lost. It then has at most a version and a port.
	rebuilt bool
}

func (r record) exists() bool { return r.Port != 0 || r.rebuilt }

func (r record) address() string { return net.JoinHostPort(loopback, strconv.Itoa(r.Port)) }

// directory holds all of a cluster. It is private to the user, which is what keeps others from etcd's sockets.
type directory string

func directoryOf(project *state.Files) directory { return directory(project.Path("local")) }

func (d directory) path(elem ...string) string {
	return filepath.Join(append([]string{string(d)}, elem...)...)
}

func (d directory) server(name string) proc.Daemon { return proc.Daemon(d.path(name)) }

func (d directory) record() (record, error) {
	var r record
	if err := state.Load(d.path(recordFile), recordFormat, &r); err != nil {
		return r, err
	}
	if !r.exists() && d.hasObjects() {
		return d.rebuildRecord(), nil
	}
	// The scheduler starts once the API server answers, also if the command that would have noted that was killed.
	r.Served = r.Served || r.exists() && present(d.server(scheduler).Log())
	return r, nil
}

func (d directory) save(r record) error { return state.Save(d.path(recordFile), recordFormat, r) }

// noteFailure keeps why a server ended, with its last lines, which its restart takes out of the log.
func (d directory) noteFailure(name string, cause error) error {
	text := fmt.Sprintf("%s ended (%v)", name, cause)
	if output := proc.TailFile(d.server(name).Log(), failureLines); output != "" {
		text += "\n" + proc.Indent(output)
	}
	return state.WriteFile(d.path(name+".failure"), []byte(text), 0o600)
}

// lastFailure is empty if the server has not ended by itself.
func (d directory) lastFailure(name string) string {
	text, _ := os.ReadFile(d.path(name + ".failure"))
	return string(text)
}

func (d directory) forgetFailure(name string) error { return remove(d.path(name + ".failure")) }

// explain reports a process that has ended.
func (d directory) explain(name string) error {
	text := d.lastFailure(name)
	if text == "" {
		text = strings.TrimSpace(fmt.Sprintf("the local cluster's %s ended\n%s", name, proc.Indent(proc.TailFile(d.server(name).Log(), failureLines))))
	}
	// etcd's complaint may be followed by a long stack trace.
	if strings.Contains(proc.TailFile(d.server(name).Log(), 100)+text, syscall.ENOSPC.Error()) {
		return d.diskFull()
	}
	return failure.Hint(errors.New(text), "the servers' logs are in %s; `ctrldev up` tries again, and `ctrldev down` deletes the cluster and its objects", d)
}

// collectorStarted matches the controller manager's line in each of its wordings.
var collectorStarted = regexp.MustCompile(`Starting (garbage collector|controller.*garbagecollector)`)

// collecting reports whether the garbage collector has started. Whether it has synced is not asked: that
// may need a conversion webhook of the manager, which starts later, and it misses no deletion meanwhile.
func (d directory) collecting() bool {
	return collectorStarted.Match(startOf(d.server(controllerManager).Log()))
}

// startOf returns the first lines of a log, or nothing.
func startOf(path string) []byte {
	log, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = log.Close() }()
	text, _ := io.ReadAll(io.LimitReader(log, 1<<20))
	return text
}

// ProgramUsers maps each directory whose programs a local cluster needs to the root of one such project.
func ProgramUsers(home state.Home) (map[string]string, error) {
	projects, err := home.Projects()
	if err != nil {
		return nil, err
	}
	users := map[string]string{}
	for _, project := range projects {
		r, err := directoryOf(project).record()
		if err != nil {
			return nil, err
		}
		if r.Assets.Dir != "" {
			for _, program := range envtest.AllPrograms() {
				users[filepath.Dir(r.Assets.Path(program))] = project.Label()
			}
		}
	}
	return users, nil
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
