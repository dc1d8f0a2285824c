package sdk

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ctrldev/ctrldev/internal/build"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/manifest"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
)

// RequirementsFile lists what an Ansible operator needs from Ansible Galaxy.
const RequirementsFile = "requirements.yml"

// RolesVariable is where Ansible looks for roles.
const RolesVariable = "ANSIBLE_ROLES_PATH"

// eventsPlugin does the job of ansible-runner-http, which the operator's image has and few hosts do.
//
//go:embed events.py
var eventsPlugin string

var (
	collectionName = regexp.MustCompile(`^\w+\.\w+$`)
	ansiblePython  = regexp.MustCompile(`python version = .*\((/[^()]+)\)`)
)

// FindAnsible reports a machine that lacks the programs which ansible-operator starts.
func FindAnsible() error {
	for _, name := range []string{"ansible-runner", "ansible-playbook"} {
		if _, err := exec.LookPath(name); err != nil {
			return failure.Hint(fmt.Errorf("there is no %s on PATH, which an Ansible operator needs on the host", name),
				"run `pip install ansible-core ansible-runner kubernetes`, or use `--cluster kind`, where the operator runs in its image")
		}
	}
	return nil
}

// EventsPlugin returns a directory that gives ansible-runner the plugin if Python searches it.
func EventsPlugin(home state.Home) (string, error) {
	dir := filepath.Join(build.ProgramsDir(home), "ansible-events-"+state.Digest(eventsPlugin))
	// It has the names of the plugin that it stands in for, so that it hides one that is installed.
	for name, text := range map[string]string{
		"ansible_runner_http.py":                      eventsPlugin,
		"ctrldev_events-1.dist-info/METADATA":         "Metadata-Version: 2.1\nName: ctrldev-events\nVersion: 1\n",
		"ctrldev_events-1.dist-info/entry_points.txt": "[ansible_runner.plugins]\nhttp = ansible_runner_http\n",
	} {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			continue
		}
		if err := state.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return "", err
		}
	}
	return dir, nil
}

// AnsibleEnv returns the variables with which ansible-operator on the host finds its roles in dir, and the user's collections.
func AnsibleEnv(home state.Home, dir string) ([]string, error) {
	plugin, err := EventsPlugin(home)
	if err != nil {
		return nil, err
	}
	return []string{
		"PYTHONPATH=" + strings.TrimSuffix(plugin+":"+os.Getenv("PYTHONPATH"), ":"),
		RolesVariable + "=" + filepath.Join(dir, "roles") + ":" + searchPath("roles"),
		"ANSIBLE_COLLECTIONS_PATH=" + filepath.Join(dir, ".ansible", "collections") + ":" + searchPath("collections"),
		// Ansible expands this. Its default is in the user's own home, whatever HOME says.
		"ANSIBLE_REMOTE_TMP=$HOME/.ansible/tmp",
	}, nil
}

// searchPath is where ansible-galaxy has put the user's roles or collections.
func searchPath(what string) string {
	home, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv("ANSIBLE_"+strings.ToUpper(what)+"_PATH"), filepath.Join(home, ".ansible", what)+":/usr/share/ansible/"+what)
}

// requirement is written as its name, or with that as a key.
type requirement struct{ Name string }

func (r *requirement) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return node.Decode(&r.Name)
	}
	type fields requirement
	return node.Decode((*fields)(r))
}

type requirements struct{ Collections, Roles []requirement }

func readRequirements(root string) (required requirements, err error) {
	text, err := manifest.ReadText(filepath.Join(root, RequirementsFile))
	if errors.Is(err, os.ErrNotExist) {
		return required, nil
	} else if err != nil {
		return required, err
	}
	// The older format is a list of roles.
	if err = yaml.Unmarshal(text, &required); err != nil && yaml.Unmarshal(text, &required.Roles) != nil {
		return required, failure.Hint(fmt.Errorf("%s: %w", RequirementsFile, err), "correct the YAML")
	}
	return required, nil
}

// FindCollections reports those of the project's requirements that are not installed, at whatever version.
func FindCollections(ctx context.Context, root string) error {
	required, err := readRequirements(root)
	if err != nil || len(required.Collections) == 0 {
		return err
	}
	cmd := proc.Command(ctx, "ansible-galaxy", "collection", "list", "--format=json")
	cmd.Env = append(cmd.Environ(), "ANSIBLE_COLLECTIONS_PATH="+searchPath("collections"))
	// It fails if no directory of collections exists.
	text, _ := proc.Output(cmd)
	var byDir map[string]map[string]json.RawMessage
	_ = json.Unmarshal(text, &byDir)
	var missing []string
	for _, collection := range required.Collections {
		// A URL or a path does not tell the name.
		if collectionName.MatchString(collection.Name) {
			missing = append(missing, collection.Name)
		}
	}
	for _, installed := range byDir {
		missing = slices.DeleteFunc(missing, func(name string) bool { return installed[name] != nil })
	}
	if len(missing) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	return failure.Hint(fmt.Errorf("%s lists collections that are not installed: %s", RequirementsFile, strings.Join(missing, ", ")),
		"run `ansible-galaxy collection install -r %s`", RequirementsFile)
}

// FindPythonClient reports an Ansible whose Python lacks the library that Kubernetes' modules import.
func FindPythonClient(ctx context.Context) error {
	text, err := proc.Output(proc.Command(ctx, "ansible-playbook", "--version"))
	match := ansiblePython.FindSubmatch(text)
	if match == nil {
		return err
	}
	python := string(match[1])
	if proc.Run(proc.Command(ctx, python, "-c", "import kubernetes.client")) != nil {
		return failure.Hint(fmt.Errorf("the Python that runs Ansible, %s, has no library kubernetes", python), "run `%s -m pip install kubernetes`", python)
	}
	return nil
}
