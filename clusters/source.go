package clusters

// Source is a provider as a run sees it: a way to get clusters, and what they can do.
// Give one to engine.Options to run on clusters of your own making.
type Source struct {
	// Name goes into the report.
	Name   string
	Traits Traits
	// New returns a cluster that has yet to be created, with these feature gates on its control plane.
	New func(gates map[string]bool) Provider
}

// Lasting is a Provider whose cluster can go on running after Rollcall has ended.
type Lasting interface {
	// ClusterName returns the name by which the cluster's own tools know it.
	ClusterName() string
	// Release leaves the cluster running, and frees all else.
	Release() error
}
