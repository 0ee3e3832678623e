package lab

import (
	"context"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/internal/lab/driver"
)

// runsPerCase reports whether the lab starts a process of the controller for each case.
func (l *Lab) runsPerCase() bool { return l.installation != nil && l.config.Target.Controller.PerCase }

func (l *Lab) startController(ctx context.Context, namespace string) (driver.CaseController, error) {
	kubeconfig, dismiss := "", func() {}
	if l.tap != nil {
		user, err := l.controllerUser()
		if err != nil {
			return driver.CaseController{}, err
		}
		access, end, err := l.tap.AdmitCopy(scenario.OwnController, namespace, user)
		if err == nil {
			dismiss = end
			kubeconfig, err = l.writeKubeconfig(access)
		}
		if err != nil {
			return driver.CaseController{}, err
		}
	}
	program, err := l.installation.ProgramFor(namespace, kubeconfig)
	if err != nil {
		dismiss()
		return driver.CaseController{}, err
	}
	started := driver.CaseController{Program: program, Log: l.follow(program), Stop: func() {
		program.Kill()
		dismiss()
	}}
	if err := program.Restart(ctx); err != nil {
		started.Stop()
		return driver.CaseController{}, err
	}
	return started, nil
}
