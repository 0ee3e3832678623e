package scenario

import (
	"github.com/rollcall/rollcall/internal/model"
	"github.com/rollcall/rollcall/internal/workload/app"
	"github.com/rollcall/rollcall/internal/workload/stepapi"
)

var _ = define("taintNode", "gives the node of the pod with this ordinal a NoSchedule taint that the workload does not tolerate.", nodeAct{
	act:     stepapi.Taint,
	trouble: (*trouble).close,
	predict: (*model.Workload).CloseNode,
	shell:   `kubectl taint node "$node" ` + app.ClosedTaint + ":NoSchedule",
}.at)
