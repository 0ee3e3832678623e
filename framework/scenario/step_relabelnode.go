package scenario

import (
	"github.com/rollcall/rollcall/internal/model"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

var _ = define("relabelNode", "changes a label of the node of the pod with this ordinal, so that the workload's node selector misses it.", nodeAct{
	act:     stepapi.Relabel,
	trouble: (*trouble).close,
	predict: (*model.Workload).CloseNode,
	shell:   `kubectl label --overwrite node "$node" "$pool=false"`,
}.at)
