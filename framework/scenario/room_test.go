package scenario_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/plan"
)

func TestOnlyRoomForOnePodToAReplicaKeepsAGroupOut(t *testing.T) {
	g := NewWithT(t)
	catalog, err := plan.Builtin()
	g.Expect(err).NotTo(HaveOccurred())
	var cramped []string
	for _, s := range catalog.Scenarios {
		_, lacks := s.LacksRoom(1)
		g.Expect(lacks).To(BeFalse(), s.Name)
		if object, lacks := s.LacksRoom(2); lacks {
			cramped = append(cramped, s.Name+": "+object.Kind)
		}
	}
	// The other scenarios with a quota raise it before they expect every pod, or never expect that.
	g.Expect(cramped).To(ConsistOf("exclusive-claim-update: PersistentVolumeClaim", "quota-freed-by-slow-pod: ResourceQuota"))
}
