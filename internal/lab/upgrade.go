package lab

import (
	"context"
	"fmt"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/lab/driver/abort"
	"github.com/rollcall/rollcall/internal/lab/install"
)

// checkUpgrade says why no cluster of the lab's provider can upgrade a target's controller, or returns nil.
func (l *Lab) checkUpgrade(t *target.Target) error {
	_, upgradesManager := l.cluster.(clusters.ManagerUpgrader)
	switch {
	case l.config.Source.Traits.UserOwned:
		return abort.Unsupported("the scenario upgrades the controller, which Rollcall does only on a cluster of its own")
	case t.UpgradeFrom == nil && !upgradesManager:
		return abort.Unsupported("the scenario upgrades the controller manager, which this provider cannot do. Use --cluster local")
	}
	if err := install.CheckTraits(t.UpgradeFrom, l.config.Source.Traits); err != nil {
		return abort.Unsupported("the earlier release cannot run here: %v", err)
	}
	return nil
}

func (l *Lab) prepareEarlier(ctx context.Context) error {
	t := l.config.Target
	if err := l.checkUpgrade(t); err != nil {
		return err
	}
	if t.UpgradeFrom == nil {
		return l.cluster.(clusters.ManagerUpgrader).StartManagerAs(ctx, t.UpgradeFromKubernetes)
	}
	earlier, err := install.Prepare(ctx, t.UpgradeFrom, l.config.Source.Traits, l.config.Cache)
	if err != nil {
		return fmt.Errorf("the earlier release: %w", err)
	}
	l.installation.StartAs(earlier)
	l.learnInstalledSecrets()
	return nil
}

func (l *Lab) swap(ctx context.Context, whileStopped func() error) error {
	if l.config.Target.UpgradeFrom == nil {
		return l.cluster.(clusters.ManagerUpgrader).SwapManager(ctx, whileStopped)
	}
	defer l.learnInstalledSecrets()
	return l.explain(l.installation.Swap(ctx, whileStopped))
}
