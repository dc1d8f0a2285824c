package config

// Check holds the settings of `ctrldev check`.
type Check struct {
	JUnit string   `yaml:"junit" path:"true"`
	Only  []string `yaml:"only"`
	// Settle and Patience are durations, such as 2s.
	Settle   string `yaml:"settle"`
	Patience string `yaml:"patience"`
	// Jobs is how many clusters run cases at once, or 0 to follow the machine.
	Jobs int `yaml:"jobs"`
	// UpgradeFrom is a git ref, and Scale a number of copies. Each asks for a check of its own in place of the usual one.
	UpgradeFrom string `yaml:"upgrade-from"`
	Scale       int    `yaml:"scale"`
	// Assert holds shell commands that fail while the state outside Kubernetes is wrong.
	Assert []string `yaml:"assert"`
	Waive  []Waiver `yaml:"waive"`
}

// Waiver excuses a property.
type Waiver struct {
	Property string `yaml:"property"`
	// Sample is KIND or KIND/NAME. If it is empty, the waiver is for all.
	Sample string `yaml:"sample"`
	Reason string `yaml:"reason"`
}
