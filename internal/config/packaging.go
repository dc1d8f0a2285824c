package config

// Packaging names the sources of manifests besides an overlay and a chart.
type Packaging struct {
	Jsonnet string   `yaml:"jsonnet" path:"true"`
	JPath   []string `yaml:"jpath" path:"true"`
	// ExtStr and TLAStr hold K=V, or K alone for this process's variable.
	ExtStr []string `yaml:"ext-str"`
	TLAStr []string `yaml:"tla-str"`

	// Bundle is installed in place of any other source, from which `ctrldev bundle` writes it.
	Bundle      string `yaml:"bundle" path:"true"`
	InstallMode string `yaml:"install-mode"`
}

// OLM holds the settings of `ctrldev bundle`.
type OLM struct {
	Check                bool     `yaml:"check"`
	Version              string   `yaml:"version"`
	Package              string   `yaml:"package"`
	Image                string   `yaml:"image"`
	Base                 string   `yaml:"base" path:"true"`
	Channels             []string `yaml:"channels"`
	DefaultChannel       string   `yaml:"default-channel"`
	ExtraServiceAccounts []string `yaml:"extra-service-accounts"`
}

// NamesManifests reports whether the user has said where the operator's manifests come from.
func (o Operator) NamesManifests() bool { return o.Overlay+o.Chart+o.Jsonnet+o.Bundle != "" }

// bundleCommand has its keys under olm, because the key of its own name is a directory.
const bundleCommand = "bundle"

func sectionOf(command string) string {
	if command == bundleCommand {
		return "olm."
	}
	return command + "."
}

// yieldSources drops the file's sources of manifests that contradict one on the command line.
func (o *Operator) yieldSources(command string, given func(flag string) bool) {
	if given("overlay") || given("jsonnet") {
		o.Chart, o.Values = "", nil
	}
	if given("chart") || given("jsonnet") {
		o.Overlay = ""
	}
	if given("overlay") || given("chart") {
		o.Jsonnet = ""
	}
	if command != bundleCommand && !given("bundle") && (given("overlay") || given("chart") || given("jsonnet")) {
		o.Bundle = ""
	}
}
