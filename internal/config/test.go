package config

// Test holds the settings of `ctrldev test`.
type Test struct {
	JUnit string   `yaml:"junit" path:"true"`
	Cover string   `yaml:"cover" path:"true"`
	K8s   []string `yaml:"k8s"`
}
