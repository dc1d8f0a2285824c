package config

// Test holds the settings of `ctrldev test`.
type Test struct {
	JUnit       string      `yaml:"junit" path:"true"`
	Cover       string      `yaml:"cover" path:"true"`
	K8s         []string    `yaml:"k8s"`
	Controllers []string    `yaml:"controllers"`
	Shard       string      `yaml:"shard"`
	Cold        bool        `yaml:"cold"`
	E2E         bool        `yaml:"e2e"`
	Watch       bool        `yaml:"watch"`
	Debug       bool        `yaml:"debug"`
	Suites      []TestSuite `yaml:"suites"`
}

// TestSuite holds settings for some of the test packages. Where several match a package, they add up.
type TestSuite struct {
	// Packages are patterns such as ./internal/..., from the project's root.
	Packages []string `yaml:"packages"`
	// Env has NAME=value pairs.
	Env  []string `yaml:"env"`
	Tags []string `yaml:"tags"`
	// Flags are for go test.
	Flags []string `yaml:"flags"`
	// Kind overrides what was detected: plain, envtest or cluster.
	Kind string `yaml:"kind"`
}
