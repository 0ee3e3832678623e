package scenario

import (
	"errors"

	"github.com/rollcall/rollcall/internal/model"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

var _ = define("uncordonNode", "undoes the cordon, drain, taint or label that an earlier step gave the node with this ordinal.", nodeAct{
	act: stepapi.Uncordon,
	trouble: func(t *trouble) error {
		if !t.cordoned && !t.closed {
			return errors.New("has not been cordoned, drained, tainted or relabelled by an earlier step")
		}
		t.cordoned, t.draining, t.closed = false, false, false
		return nil
	},
	predict: (*model.Workload).UncordonNode,
	shell:   `open_node "$node"`,
}.at)
