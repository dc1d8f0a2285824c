package workspace

import (
	"context"

	"github.com/ctrldev/ctrldev/internal/kube"
	"github.com/ctrldev/ctrldev/internal/loop"
	"github.com/ctrldev/ctrldev/internal/term"
	"github.com/ctrldev/ctrldev/internal/trace"
	"github.com/ctrldev/ctrldev/internal/trace/rbac"
	"github.com/ctrldev/ctrldev/internal/trace/recorder"
	"github.com/ctrldev/ctrldev/internal/web"
)

// Page serves the project's page until it is closed. It looks and changes nothing, so it needs no lock.
func (w *Workspace) Page(ctx context.Context) (*web.Server, error) {
	// What goes wrong for the page is shown there, not among a session's lines.
	quiet := *w
	quiet.UI = term.Discard()
	return web.ServeProject(ctx, w.Config.UIPort, web.Live{
		Files:     w.Files,
		Recording: quiet.Recording,
		Grants:    RBACStyle(w.Files),
		Loop:      func() *web.Loop { return loop.Activity(w.Files) },
		Allows: func(ctx context.Context, client *kube.Client, p trace.Permission) (bool, error) {
			spec, err := recorder.LoadSpec(w.Files)
			if err != nil {
				return false, err
			}
			// A refusal is noted without its manager, so one that was mended is taken to be allowed to some manager.
			for _, subject := range spec.Subjects() {
				if allowed, err := (rbac.Access{Account: subject.Account, Client: client.Core}).Allows(ctx, p); allowed || err != nil {
					return allowed, err
				}
			}
			return false, nil
		},
		Status: func(ctx context.Context) (web.Status, error) {
			status, err := quiet.Status(ctx)
			return web.Status{Cluster: status.Cluster, Manager: status.Manager, Others: status.others(), Forwards: status.Forwards, ManagerDown: whyDown(status)}, err
		},
	})
}

// PrintPage gives the page's address as a result.
func PrintPage(ui *term.UI, page *web.Server) {
	ui.Printf("The page is at %s\n", ui.OutColour.Paint(term.Bold, page.URL()))
}
