package scenario

import (
	"context"
	"errors"

	"github.com/rollcall/rollcall/internal/model"
	"github.com/rollcall/rollcall/internal/workload/app"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

var _ = define("refusePods", "makes every creation of a pod fail, by an admission webhook that is down.",
	func(bool) action { return podAdmission{refuse: true} })

var _ = define("admitPods", "takes the webhook of an earlier RefusePods away.", func(bool) action { return podAdmission{} })

type podAdmission struct{ refuse bool }

func (s podAdmission) describe() string {
	if s.refuse {
		return "refuse pods"
	}
	return "admit pods"
}

func (podAdmission) traits() traits { return traits{early: true} }

func (s podAdmission) admit(h *history, _ State) (string, error) {
	switch {
	case s.refuse && h.refusing:
		return "", errors.New("pods are being refused already")
	case !s.refuse && !h.refusing:
		return "", errors.New("no earlier step has pods refused")
	}
	h.refusing = s.refuse
	return "", nil
}

func (s podAdmission) predict(r simulation, _ State) model.Outlook {
	if s.refuse {
		return r.model.RefusePods()
	}
	return r.model.AdmitPods()
}

func (s podAdmission) act(ctx context.Context, c stepapi.Cluster, _ position) error {
	if err := c.Record(stepapi.Entry{AdmitsPods: !s.refuse}); err != nil {
		return err
	}
	return c.RefusePods(ctx, s.refuse)
}

func (s podAdmission) reproduce(sh stepapi.Script, _ position) {
	webhook := app.DeadWebhook(sh.Facts().Namespace)
	if s.refuse {
		sh.Command("k", "apply", "-f", sh.Save(webhook.Object))
		sh.Line("sleep 1")
	} else {
		sh.Command("k", "delete", "--", webhook.GetKind(), webhook.GetName())
	}
}
