package cli

import "github.com/spf13/cobra"

func (a *app) addCoverFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&a.config.Cover, "cover", "", "keep the statement coverage of the running managers in `FILE`")
	cmd.Flags().StringArrayVar(&a.config.CoverWith, "cover-with", nil, "merge this `FILE` of test --cover into it; may be repeated")
}
