package cli

import (
	"github.com/spf13/cobra"

	"github.com/ctrldev/ctrldev/internal/envtest"
)

// addStoreFlags gives the sources of control-plane programs to a command that calls store.
func (a *app) addStoreFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&a.config.Assets, "assets", "", "take the control-plane programs from `DIR`, whatever their version (default $"+envtest.AssetsVariable+")")
	flags.StringVar(&a.config.EnvtestIndex, "envtest-index", "", "`URL` of a mirror of the envtest release index, or off")
	flags.StringVar(&a.config.K8sMirror, "k8s-mirror", "", "`URL` of a mirror of the Kubernetes downloads, or off")
}

func (a *app) store() *envtest.Store {
	return envtest.New(a.home, a.ui, envtest.Options{Assets: a.config.Assets, Index: a.config.EnvtestIndex, Mirror: a.config.K8sMirror})
}
