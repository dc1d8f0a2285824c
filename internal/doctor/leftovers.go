package doctor

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/ctrldev/ctrldev/internal/cluster"
	"github.com/ctrldev/ctrldev/internal/failure"
	"github.com/ctrldev/ctrldev/internal/kindcluster"
	"github.com/ctrldev/ctrldev/internal/proc"
	"github.com/ctrldev/ctrldev/internal/state"
	"github.com/ctrldev/ctrldev/internal/term"
)

// checkLeftovers finds recorded clusters, of any project, that hold resources and serve nobody.
func checkLeftovers(ctx context.Context, home state.Home) []Check {
	projects, err := home.Projects()
	if err != nil {
		return []Check{fromError("leftovers", Warning, err)}
	}
	var checks []Check
	for _, project := range projects {
		if detail, remedy := leftover(ctx, project); detail != "" {
			checks = append(checks, Check{"leftovers", Warning, detail, remedy})
		}
	}
	for _, stray := range proc.Strays(home.Owns) {
		checks = append(checks, Check{
			"leftovers", Warning, fmt.Sprintf("the background process %d has lost its record", stray.PID),
			"`ctrldev up` in its project replaces it, and keeps the objects",
		})
	}
	if len(checks) == 0 {
		return []Check{passed("leftovers", "none")}
	}
	return checks
}

func leftover(ctx context.Context, project *state.Files) (detail, remedy string) {
	record, err := project.Record()
	switch {
	case err != nil:
		return err.Error(), strings.Join(failure.Hints(err), "; ")
	case record.Cluster == "":
		return "", ""
	case record.Rebuilt:
		return fmt.Sprintf("the record of the %s cluster %s is missing or damaged", record.Cluster, project.Name),
			"`ctrldev up` in its project rebuilds it, and keeps the objects"
	}
	if _, err := os.Stat(project.Root); os.IsNotExist(err) {
		return fmt.Sprintf("the %s cluster %s belongs to %s, which is gone", record.Cluster, project.Name, project.Root),
			"`ctrldev down --all` deletes it, and with it the clusters and objects of all other projects"
	}
	if record.Cluster != cluster.Kind {
		return "", ""
	}
	status, err := kindcluster.New(project, term.Discard(), kindcluster.Options{}).Status(ctx)
	if err != nil || status.State == cluster.Ready || status.State == cluster.Absent {
		return "", ""
	}
	command := shellquote.Join("ctrldev", "-C", project.Root)
	return fmt.Sprintf("the kind cluster %s is %s: %s", project.Name, status.State, status.Reason),
		fmt.Sprintf("`%s up` carries on with it, and `%s down` deletes it and its objects", command, command)
}
