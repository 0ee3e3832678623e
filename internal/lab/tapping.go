package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/rollcall/rollcall/clusters"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/host/provider"
	"github.com/rollcall/rollcall/internal/lab/driver"
	"github.com/rollcall/rollcall/internal/lab/tap"
)

// CheckTap says why no controller of a target would talk through the tap, or returns nil.
func CheckTap(t *target.Target, traits clusters.Traits) error {
	switch {
	case traits.UserOwned:
		return errors.New("there is no tap on an existing cluster. Use --cluster local")
	case traits.RunsPods && (t.Controller == nil || len(t.Controller.Command) == 0 && !t.Controller.PerCase):
		return fmt.Errorf("the controller of %s would run in a pod, where it does not talk through the tap. Use --cluster local, or give it a command", t.Name)
	}
	return nil
}

func (l *Lab) taps() bool {
	return !l.config.NoTap && CheckTap(l.config.Target, l.config.Source.Traits) == nil
}

// splitManager has the cluster leave the controllers of workloads to a program of their own, if it can and they are to be tapped.
func (l *Lab) splitManager() {
	if splitter, splits := l.cluster.(clusters.Splitter); splits && l.taps() {
		splitter.Split()
	}
}

// startTap opens the tap, and starts the stock controllers behind it.
func (l *Lab) startTap(ctx context.Context) (err error) {
	if !l.taps() {
		return nil
	}
	if l.tap, err = tap.Start(l.cluster.KubernetesRestConfig()); err != nil {
		return err
	}
	if splitter, splits := l.cluster.(clusters.Splitter); splits {
		kubeconfig, err := l.admitToTap(scenario.StockControllers, "")
		if err != nil {
			return err
		}
		if err := splitter.StartWorkloadControllers(ctx, kubeconfig); err != nil {
			return err
		}
	}
	if !l.config.Target.Controller.Runs() || l.runsPerCase() {
		return nil
	}
	user, err := l.controllerUser()
	if err != nil {
		return err
	}
	l.installation.Kubeconfig, err = l.admitToTap(scenario.OwnController, user)
	return err
}

// controllerUser returns whom the API server is to take the controller for, or "" for an administrator.
func (l *Lab) controllerUser() (string, error) {
	if !l.config.RBAC {
		return "", nil
	}
	return l.installation.ServiceAccount()
}

func (l *Lab) admitToTap(actor, user string) (kubeconfig string, _ error) {
	access, err := l.tap.Admit(actor, user)
	if err != nil {
		return "", err
	}
	return l.writeKubeconfig(access)
}

func (l *Lab) writeKubeconfig(access *rest.Config) (kubeconfig string, _ error) {
	dir, err := os.MkdirTemp(l.config.Folder.Path, "tap")
	if err != nil {
		return "", err
	}
	kubeconfig = filepath.Join(dir, "kubeconfig")
	return kubeconfig, provider.WriteKubeconfig(access, kubeconfig)
}

// Tapped reports whether every controller that makes or deletes the cases' pods talks through the tap.
func (l *Lab) Tapped() bool { return l.tap != nil && l.tap.Actor(scenario.StockControllers) != nil }

// AcceptsOlder reports whether a program lists a resource in a way that lets an API server answer from the past.
func (l *Lab) AcceptsOlder(actor, resource string) bool {
	return l.tap != nil && l.tap.Actor(actor) != nil && l.tap.Actor(actor).AcceptsOlder(resource)
}

// tappedPrograms returns the programs that talk through the tap, by their names there.
func (l *Lab) tappedPrograms() map[string]driver.Killable {
	programs := map[string]driver.Killable{}
	for actor, program := range map[string]clusters.Program{scenario.OwnController: l.program(), scenario.StockControllers: l.cluster.ControllerManager()} {
		if killable, is := program.(driver.Killable); is && l.tap != nil && l.tap.Actor(actor) != nil {
			programs[actor] = killable
		}
	}
	return programs
}

// lackedRights names in a sentence the rights that the controller has asked for in vain, or returns "".
func (l *Lab) lackedRights() string {
	if l.tap == nil || l.tap.Actor(scenario.OwnController) == nil {
		return ""
	}
	if denied := l.tap.Actor(scenario.OwnController).Denied(); len(denied) > 0 {
		return fmt.Sprintf("With the RBAC of its manifests, the controller %s.", strings.Join(denied, ", and "))
	}
	return ""
}

// explain adds any missing right to why the controller is not at work.
func (l *Lab) explain(err error) error {
	if lack := l.lackedRights(); err != nil && lack != "" {
		return fmt.Errorf("%w\n%s", err, lack)
	}
	return err
}
