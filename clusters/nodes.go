package clusters

import "context"

// Lender is a Provider that can lend nodes to a case. They carry the taint rollcall.test/pool, so that no other case's pods go there.
// Its clusters also have the storage class rollcall-zonal.
type Lender interface {
	// ReserveNodes, before Create, says how many nodes the largest case will ask for.
	ReserveNodes(count int)
	// MostNodes returns how many one case can have.
	MostNodes() int
	// LendNodes waits until it has so many for the case with this name. With private, no other case has them meanwhile.
	LendNodes(ctx context.Context, name string, count int, private bool) (Loan, error)
}

// Loan is the nodes of one case. Calls may be repeated.
type Loan interface {
	// Names returns the names of their Nodes, which need not exist before they join.
	Names() []string
	// Join puts a node into the cluster with these labels.
	Join(ctx context.Context, node string, labels map[string]string) error
	// Cut keeps the node's kubelet from doing anything, until Reconnect.
	Cut(ctx context.Context, node string) error
	Reconnect(ctx context.Context, node string) error
	// Return ends the loan, whatever state the nodes are in. With asIs, those that no other case needs are left as they are.
	Return(ctx context.Context, asIs bool) error
}
