package scenario

import (
	"context"

	"github.com/rollcall/rollcall/internal/model"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

var _ = define("deleteWorkload", "deletes the workload and waits until its pods are gone.", func(bool) action { return deleteWorkload{} })

type deleteWorkload struct{}

func (deleteWorkload) describe() string { return "delete the workload" }
func (deleteWorkload) traits() traits   { return traits{checks: true} }

func (deleteWorkload) change(state State, _ []State) State {
	state.Replicas = 0
	return state
}

func (deleteWorkload) admit(h *history, _ State) (string, error) {
	h.deleted = true
	return "", nil
}

func (deleteWorkload) predict(r simulation, state State) model.Outlook {
	r.model.Remove(r.spec(state))
	return r.model.Converged()
}

func (deleteWorkload) act(ctx context.Context, c stepapi.Cluster, _ position) error {
	everything := uidsOf(c.Objects(), func(ObjectName) bool { return true })
	if err := c.Record(stepapi.Entry{DeletesWorkload: true, Removes: everything, Expect: string(Converged)}); err != nil {
		return err
	}
	return c.DeleteWorkload(ctx)
}

func (deleteWorkload) reproduce(sh stepapi.Script, at position) {
	sh.Command(append([]string{"k", "delete", "--"}, sh.Facts().Workload...)...)
	Converged.reproduce(sh, at)
}
