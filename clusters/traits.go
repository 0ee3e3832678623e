package clusters

import "context"

// Traits say what a provider's clusters can do. Rollcall goes by these, and never by which provider it has.
type Traits struct {
	// RunsPods says that the nodes are real, so that a pod's containers run and can be talked to.
	RunsPods bool
	// TakesImages says that an image built on this machine can be put on the nodes.
	TakesImages bool
	// ReachesHost says that the API server can call a webhook on this machine.
	ReachesHost bool
	// UserOwned says that the cluster is someone's own. Rollcall then changes no node, installs only
	// when asked to, and removes all that it made.
	UserOwned bool
}

// TraitsOf returns the traits of the built-in provider with this name.
// For Auto, which has yet to pick one, it returns the most that Rollcall could get.
func TraitsOf(name string) Traits {
	switch name {
	case Local:
		return Traits{ReachesHost: true}
	case Existing:
		return Traits{RunsPods: true, UserOwned: true}
	}
	return Traits{RunsPods: true, TakesImages: true, ReachesHost: true}
}

// Splitter is a provider that can run the controllers of workloads apart from the rest of the controller manager. They can
// then be watched, killed and disturbed, while the garbage collector and the volume binder go on as usual.
type Splitter interface {
	// Split, before Create, has the cluster start without those controllers.
	Split()
	// StartWorkloadControllers starts them with this kubeconfig. They are the provider's ControllerManager from then on.
	StartWorkloadControllers(ctx context.Context, kubeconfig string) error
}

// ManagerUpgrader is a provider whose ControllerManager can run an earlier release than the rest of the control plane.
type ManagerUpgrader interface {
	// StartManagerAs, before Create, gets that release's program, and has the cluster start with it.
	StartManagerAs(ctx context.Context, version string) error
	// SwapManager stops the ControllerManager, calls whileStopped, and starts its other release.
	SwapManager(ctx context.Context, whileStopped func() error) error
}
