package evidence

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/rollcall/rollcall/internal/text/names"
	"github.com/rollcall/rollcall/internal/text/plural"
	"github.com/rollcall/rollcall/internal/workload/app"
)

//go:embed nodes.sh
var nodesPrelude string

// askToChangeNodes comes before the script changes anything, since its reader's nodes are real.
func (s *script) askToChangeNodes() {
	var changes []string
	if most := s.workload.NodeNeeds().Max; most > 0 {
		changes = append(changes, fmt.Sprintf("It takes %s and overwrites their zone label. It may taint, cordon, drain or delete "+
			"them. A drain evicts everyone's pods, and deletes their emptyDir data.", plural.Of(most, "worker")))
	}
	if s.workload.Scenario.FillsNode() {
		changes = append(changes, "It adds a made-up resource to the capacity of one node.")
	}
	if len(changes) > 0 {
		s.Command("confirm_node_changes", strings.Join(changes, " "))
	}
}

// labelNodes labels as many workers as the case had nodes.
func (s *script) labelNodes() {
	pool := s.workload.NodeNeeds()
	if pool.Max == 0 {
		return
	}
	var zones []string
	for zone := range pool.Zones {
		zones = append(zones, app.Zone(zone))
	}
	s.Line("pool=%s\nclosed_taint=%s\nzones='%s'\n%s", app.PoolLabel(s.workload.Namespace), app.ClosedTaint, strings.Join(zones, " "), nodesPrelude)
	for node := range pool.Initial {
		s.Command("add_node", zones[node%pool.Zones])
	}
}

// addScarceResource gives one node the resource that an oversized pod requests.
func (s *script) addScarceResource() {
	amount := fmt.Sprintf(`{%q:"%d"}`, s.workload.ScarceResource(), s.workload.ScarceAmount())
	patch := fmt.Sprintf(`{"status":{"capacity":%s,"allocatable":%s}}`, amount, amount)
	s.Line(`kubectl patch "$(kubectl get nodes --output name | sed -n 1p)" --subresource=status --type=merge --patch %s`,
		names.Command(patch))
}

func (s *script) PickNode(ordinal int) {
	if pods := s.workload.Target.Workload.Pods; pods.HasOrdinals() {
		s.Line("node=$(pod_nodes | sed -n 's/^[^ ]*-%d //p')", ordinal+pods.FirstOrdinal)
		return
	}
	skip := 0
	for lower := s.state.StartOrdinal; lower < ordinal; lower++ {
		if !s.workload.Scenario.Troubles(s.index, lower) {
			skip++
		}
	}
	s.Line("node=$(untroubled_node %d)", skip)
}
