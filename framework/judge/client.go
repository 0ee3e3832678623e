package judge

import (
	"fmt"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/text/plural"
)

// traffic is what the client of the real application has done so far.
type traffic struct {
	// acknowledged counts the writes that were, and last is the latest write.
	acknowledged int
	last         timeline.Operation
	// readThrough is the last record that a reading has covered.
	readThrough int
	// failingSince is when the writes that are failing now began to, and longestOutage the longest that any have.
	failingSince, longestOutage timeline.Time
}

func (j *Judge) observeOperation(operation *timeline.Operation) {
	t := &j.world.traffic
	switch {
	case operation.Result == timeline.Acknowledged:
		t.acknowledged++
	case t.acknowledged > 0:
		if t.last.Result == timeline.Acknowledged {
			t.failingSince = operation.Began
		}
		if !j.present.spec.deleted {
			t.longestOutage = max(t.longestOutage, operation.Ended-t.failingSince)
		}
	}
	t.last = *operation
}

func (j *Judge) observeReadBack(read *timeline.ReadBack) {
	switch t := &j.world.traffic; {
	case read.Failure == "":
		t.readThrough = max(t.readThrough, read.Through)
	case t.readThrough == 0:
		j.invalid("The client never worked, though the application had its quorum, so check the target's client. %s", read.Failure)
	case !j.rules.Checks(scenario.Data):
		j.invalid("The client could no longer read its records. %s", read.Failure)
	}
}

// ClientShouldWork reports whether the pods are in a state in which the application can be expected to serve the client.
func (j *Judge) ClientShouldWork() bool {
	v := &j.present.view
	return v.rules.Client.Quorum > 0 && !v.spec.deleted && v.hasQuorum() && !v.faultTakesTraffic()
}

// ClientIsPromisedService reports whether an outage would count against the target, as far as the spec goes.
func (j *Judge) ClientIsPromisedService() bool {
	return j.rules.Checks(scenario.Availability) && j.present.promisesQuorum()
}

// ClientHasWritten reports whether the application has acknowledged any write.
func (j *Judge) ClientHasWritten() bool { return j.world.traffic.acknowledged > 0 }

func (v *view) hasQuorum() bool { return v.readyReplicas() >= v.rules.Client.Quorum }

// faultTakesTraffic reports whether a pod that the scenario has broken has passed for Ready.
func (v *view) faultTakesTraffic() bool {
	return v.find(func(p *pod) bool { return v.faulty(p) && p.served }) != nil
}

// clientUnproven reports whether a case is about to pass on a client that has shown nothing, though it could have.
func (j *Judge) clientUnproven() bool {
	return j.ClientShouldWork() && j.world.traffic.readThrough == 0
}

// summary says in a sentence what the client saw in a case that passed.
func (t traffic) summary() string {
	if t.acknowledged == 0 {
		return "The application never had its quorum for long, so the client had no write acknowledged."
	}
	outage := "none failed after the first"
	if t.longestOutage > 0 {
		outage = fmt.Sprintf("its longest outage was %s", max(t.longestOutage, timeline.Second/10))
	}
	return fmt.Sprintf("The client had %s acknowledged, and %s.", plural.Of(t.acknowledged, "write"), outage)
}
