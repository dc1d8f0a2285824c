package state

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const recordVersion = 1

// Files is the private directory of one repository.
type Files struct {
	Home Home
	// Root is the repository's module directory, with links resolved.
	Root string
	// Name is unique to Root and Home, and valid as a cluster's name.
	Name string
	Dir  string
}

// Record is what later commands need to know about a project's cluster.
type Record struct {
	Root string `json:"root"`
	// Cluster is "kind", "local" or "existing". It is recorded before the cluster is created.
	Cluster string `json:"cluster,omitempty"`
	// Run is "pod", "host" or "none".
	Run string `json:"run,omitempty"`
	// Rebuilt says that the record's file is lost, and that this is what the project's other files show.
	Rebuilt bool `json:"-"`
}

// Project returns the directory for the module at root. It creates nothing.
func (h Home) Project(root string) *Files {
	label := regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(filepath.Base(root)), "-")
	label = strings.Trim(label[:min(len(label), 24)], "-")
	name := strings.TrimLeft(label+"-"+Digest(h.State, root)[:8], "-")
	return &Files{Home: h, Root: root, Name: name, Dir: filepath.Join(h.State, "projects", name)}
}

// Projects returns every project that has files, whether or not its repository still exists.
// The Root of one whose record cannot be read is empty.
func (h Home) Projects() ([]*Files, error) {
	dirs, err := os.ReadDir(filepath.Join(h.State, "projects"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var projects []*Files
	for _, dir := range dirs {
		if dir.IsDir() {
			project := &Files{Home: h, Name: dir.Name(), Dir: filepath.Join(h.State, "projects", dir.Name())}
			// Whoever acts on the project reads the record again, and reports why it cannot.
			record, _ := project.Record()
			project.Root = record.Root
			projects = append(projects, project)
		}
	}
	return projects, nil
}

// Label names the project in messages.
func (p *Files) Label() string { return cmp.Or(p.Root, "project "+p.Name) }

// Owns reports whether dir is the project's directory, or the one that it has for another purpose, such as its tests.
func (p *Files) Owns(dir string) bool {
	for ; filepath.Dir(dir) != dir; dir = filepath.Dir(dir) {
		if filepath.Dir(filepath.Dir(dir)) == p.Home.State {
			return filepath.Base(dir) == p.Name
		}
	}
	return false
}

// Path returns a path inside the project's directory.
func (p *Files) Path(elem ...string) string {
	return filepath.Join(append([]string{p.Dir}, elem...)...)
}

// Kubeconfig is the path of the administrator's kubeconfig for the project's cluster.
func (p *Files) Kubeconfig() string { return p.Path("kubeconfig") }

// SocketDir returns a private directory for the project's Unix sockets.
func (p *Files) SocketDir() (string, error) { return SocketDir(p.Dir) }

// Record returns the project's record, which is empty if it has no cluster.
func (p *Files) Record() (Record, error) {
	var record Record
	err := Load(p.Path("project.json"), recordVersion, &record)
	if err == nil && record.Cluster == "" {
		record = p.rebuildRecord()
	}
	return record, err
}

// rebuildRecord goes by the directories of the clusters and the runners, which are named after them.
func (p *Files) rebuildRecord() Record {
	has := func(elem ...string) bool {
		_, err := os.Stat(p.Path(elem...))
		return err == nil
	}
	record := Record{Root: p.Root, Run: "none", Rebuilt: true}
	switch {
	case has("existing"):
		record.Cluster = "existing"
	// A failed attempt at one cluster may have left files beside those of the other.
	case has("local", "etcd"), has("local") && !has("kind"):
		record.Cluster = "local"
	case has("kind"):
		record.Cluster = "kind"
	default:
		return Record{}
	}
	switch {
	case has("pod", "deployed.json"):
		record.Run = "pod"
	case has("host"):
		record.Run = "host"
	}
	return record
}

// SaveRecord replaces the project's record.
func (p *Files) SaveRecord(record Record) error {
	record.Root = p.Root
	return Save(p.Path("project.json"), recordVersion, record)
}

// Remove deletes all of the project's files.
func (p *Files) Remove() error {
	return errors.Join(os.RemoveAll(SocketDirName(p.Dir)), os.RemoveAll(p.Dir))
}

// Aside returns the files of a throwaway cluster that the project has for a purpose, apart from its own cluster's.
func (p *Files) Aside(purpose string) *Files {
	name := p.Name + "-" + purpose
	return &Files{Home: p.Home, Root: p.Root, Name: name, Dir: filepath.Join(p.Home.State, purpose, name)}
}

// Asides returns those that exist for a purpose, of every project.
func (h Home) Asides(purpose string) (asides []*Files) {
	entries, _ := os.ReadDir(filepath.Join(h.State, purpose))
	for _, entry := range entries {
		if entry.IsDir() {
			asides = append(asides, &Files{Home: h, Name: entry.Name(), Dir: filepath.Join(h.State, purpose, entry.Name())})
		}
	}
	return asides
}
