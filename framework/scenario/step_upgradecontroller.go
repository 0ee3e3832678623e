package scenario

import (
	"context"
	"errors"

	"github.com/rollcall/rollcall/internal/model"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

var (
	_ = define("upgradeController", "swaps the release under test in for the one before it, which has taken the steps so far.",
		func(bool) action { return swapController{} })
	_ = define("downgradeController", "goes back to the release before, after an upgradeController.",
		func(bool) action { return swapController{back: true} })
)

type swapController struct{ back bool }

func (s swapController) describe() string {
	if s.back {
		return "downgrade the controller"
	}
	return "upgrade the controller"
}

func (s swapController) traits() traits {
	return traits{Needs: stepapi.Needs{Restart: true, Upgrade: true, Downgrade: s.back}}
}

func (s swapController) admit(h *history, _ State) (string, error) {
	h.swaps++
	switch {
	case s.back && h.swaps == 1:
		return "", errors.New("downgradeController needs an upgradeController before it")
	case s.back && h.swaps > 2, !s.back && h.swaps > 1:
		return "", errors.New("a scenario can upgrade the controller once, and then downgrade it once")
	}
	return "", nil
}

// Another release changes nothing that a correct controller may do.
func (swapController) predict(simulation, State) model.Outlook { return model.Outlook{} }

func (s swapController) act(ctx context.Context, c stepapi.Cluster, _ position) error {
	if err := c.Record(stepapi.Entry{}); err != nil {
		return err
	}
	return c.SwapController(ctx, s.back)
}

func (s swapController) reproduce(sh stepapi.Script, _ position) {
	if s.back {
		sh.Line("echo 'Go back to the earlier release of the controller, then press Enter.'")
	} else {
		sh.Line("echo 'The steps so far were for the earlier release of the controller. Upgrade it, then press Enter.'")
	}
	sh.Line("read -r _")
}

// Upgrades reports whether the scenario starts on an earlier release of the controller.
func (s *Scenario) Upgrades() bool {
	return s.HasStep(func(step Step) bool { return step.action().traits().Upgrade })
}

// Downgrades reports whether the scenario goes back to that release.
func (s *Scenario) Downgrades() bool {
	return s.HasStep(func(step Step) bool { return step.action().traits().Downgrade })
}

// interruptsOtherwise reports whether a step restarts or disturbs the controller, which the cases that share an upgrade would all feel.
func (s Step) interruptsOtherwise() bool {
	needs := s.action().traits().Needs
	return needs.Restart && !needs.Upgrade || needs.Disturbance != nil
}
