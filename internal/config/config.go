// Package config defines ctrldev's settings. Each is a key of ctrldev.yaml and, where a command
// takes it, a flag of the same name.
package config

// FileName is the optional settings file in a project's root.
const FileName = "ctrldev.yaml"

// Config holds the settings: what the operator is, and the options of each command. An empty one is left
// to detection or to its default. Paths are absolute once loaded, but for those of Addons.
// The keys of an embedded part stand at the top of the file.
type Config struct {
	Version int    `yaml:"version"`
	Verbose bool   `yaml:"verbose"`
	Output  string `yaml:"output"`
	// Manager names the one that a command is about.
	Manager string `yaml:"manager"`

	Operator `yaml:",inline"`
	Store    `yaml:",inline"`
	Up       `yaml:",inline"`
	Debug    `yaml:",inline"`
	Logs     `yaml:",inline"`
	View     `yaml:",inline"`
	Down     `yaml:",inline"`

	Generate Generate `yaml:"generate"`
	RBAC     RBAC     `yaml:"rbac"`
	Trace    Trace    `yaml:"trace"`
	Test     Test     `yaml:"test"`
	Check    Check    `yaml:"check"`
	OLM      OLM      `yaml:"olm"`
}

// Operator says how the project is built and installed, whatever the command.
type Operator struct {
	Main       string   `yaml:"main" path:"true"`
	Subcommand string   `yaml:"subcommand"`
	Tags       []string `yaml:"tags"`
	Ldflags    string   `yaml:"ldflags"`
	Env        []string `yaml:"env"`
	Args       []string `yaml:"args"`

	Managers []Manager `yaml:"managers"`
	Builds   []Build   `yaml:"builds"`

	BaseImage     string `yaml:"base-image"`
	Dockerfile    string `yaml:"dockerfile" path:"true"`
	SkaffoldBuild bool   `yaml:"skaffold-build"`

	Overlay    string   `yaml:"overlay" path:"true"`
	Chart      string   `yaml:"chart" path:"true"`
	Values     []string `yaml:"values" path:"true"`
	Deployment string   `yaml:"deployment"`
	Container  string   `yaml:"container"`
	CRDs       []string `yaml:"crds" path:"true"`

	Packaging `yaml:",inline"`

	ControllerGen string   `yaml:"controller-gen"`
	Generators    []string `yaml:"generators"`
	NoGenerate    bool     `yaml:"no-generate"`

	K8s       string   `yaml:"k8s"`
	Manifests []string `yaml:"manifests" path:"or URL"`
	Addons    []Addon  `yaml:"addons"`
	Kinds     []string `yaml:"kinds"`
	Samples   []string `yaml:"samples" path:"true"`
	NoSamples bool     `yaml:"no-samples"`
	Hooks     Hooks    `yaml:"hooks"`

	Operands []Operand `yaml:"operands"`
}

// Store says where the programs of a control plane, and those of Operator SDK, come from.
type Store struct {
	Assets       string `yaml:"assets" path:"true"`
	EnvtestIndex string `yaml:"envtest-index"`
	K8sMirror    string `yaml:"k8s-mirror"`
	SDKMirror    string `yaml:"sdk-mirror"`
	Full         bool   `yaml:"full"`
}

// Up holds the options of `ctrldev up`, which `dev` and `debug` share.
type Up struct {
	Cluster    string   `yaml:"cluster"`
	NodeImage  string   `yaml:"node-image"`
	KindConfig string   `yaml:"kind-config" path:"true"`
	Images     []string `yaml:"images"`

	Context    string `yaml:"context"`
	Kubeconfig string `yaml:"kubeconfig" path:"true"`
	Registry   string `yaml:"registry"`
	TakeOver   bool   `yaml:"take-over"`
	DryRun     bool   `yaml:"dry-run"`

	Run      string   `yaml:"run"`
	AsAdmin  bool     `yaml:"as-admin"`
	Webhooks string   `yaml:"webhooks"`
	Ready    string   `yaml:"ready"`
	Forward  []string `yaml:"forward"`

	Cover     string   `yaml:"cover" path:"true"`
	CoverWith []string `yaml:"cover-with" path:"true"`
}

// Debug holds the options of `ctrldev debug`.
type Debug struct {
	Port                 int    `yaml:"port"`
	Wait                 bool   `yaml:"wait"`
	DebugAll             bool   `yaml:"debug-all"`
	DebugHelpersRegistry string `yaml:"debug-helpers-registry"`
	UpdateIDE            bool   `yaml:"update-ide"`
}

// Logs holds the options of the commands that show the manager's log.
type Logs struct {
	Level      string `yaml:"level"`
	Controller string `yaml:"controller"`
	Object     string `yaml:"object"`
	Raw        bool   `yaml:"raw"`
	Follow     bool   `yaml:"follow"`
	Export     string `yaml:"export" path:"true"`
}

// View holds the options of the commands that show a recording.
type View struct {
	From   string `yaml:"from" path:"true"`
	UIPort int    `yaml:"ui-port"`
}

// Down holds the options of `ctrldev down`.
type Down struct {
	All    bool `yaml:"all"`
	Forget bool `yaml:"forget"`
}

// Hooks are shell commands that run in the project's root.
type Hooks struct {
	BeforeUp      []string `yaml:"before-up"`
	BeforeSamples []string `yaml:"before-samples"`
	BeforeTest    []string `yaml:"before-test"`
	AfterDown     []string `yaml:"after-down"`
}

// Trace holds the settings of `ctrldev trace`.
type Trace struct {
	Namespace string `yaml:"namespace"`
	Last      int    `yaml:"last"`
	Save      string `yaml:"save" path:"true"`
}

// RBAC holds the settings of `ctrldev rbac`.
type RBAC struct {
	Check bool `yaml:"check"`
}

// Generate holds the settings of `ctrldev generate`.
type Generate struct {
	Check bool `yaml:"check"`
}
