package workspace

import (
	"context"
	"slices"

	"github.com/ctrldev/ctrldev/internal/kube/forward"
)

// openPorts forwards what the user has asked for, and the pages of the add-on prometheus.
func (s *site) openPorts(ctx context.Context) ([]forward.Forward, error) {
	pages, err := s.installer.AwaitMonitoring(ctx)
	if err != nil {
		return nil, err
	}
	asked, err := forward.Parse(s.Config.Forward)
	if err != nil {
		return nil, err
	}
	// The user's own forward to a page has chosen its port.
	return s.forwards(ctx, s.choice, slices.DeleteFunc(slices.Clone(pages), func(page string) bool {
		return slices.ContainsFunc(asked, func(spec forward.Spec) bool { return spec.Target() == page })
	}))
}
