package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/text/plural"
)

var _ = define(invariant{
	name:  scenario.Data,
	start: func() check { return check{entry: (&storedRecords{claimsTaken: map[string]bool{}}).observe} },
})

// storedRecords holds the records that the application has acknowledged, and must therefore have.
type storedRecords struct {
	owed []int
	// claimsTaken holds the names of those that the scenario has deleted.
	claimsTaken map[string]bool
}

func (r *storedRecords) observe(v *present, entry timeline.Entry) *breach {
	switch {
	case entry.Operation != nil && entry.Operation.Result == timeline.Acknowledged:
		r.owed = append(r.owed, entry.Operation.Record)
	case entry.Claim != nil && entry.Claim.Gone && r.scenarioDestroysData(v, entry.Claim):
		r.owed = nil
	case entry.ReadBack != nil:
		return r.compare(v, entry.ReadBack)
	}
	return nil
}

// scenarioDestroysData takes in a claim that has gone. It reports whether the scenario has asked for so many
// to go that no quorum has the data any more.
func (r *storedRecords) scenarioDestroysData(v *present, claim *timeline.Claim) bool {
	quorum := v.rules.Client.Quorum
	if v.intent.removed[claim.UID] {
		r.claimsTaken[claim.Name] = true
		return v.allReplicas()-len(r.claimsTaken) < quorum
	}
	user := v.world.claimUsers[claim.Name]
	return user != nil && slices.ContainsFunc(v.intent.specs, func(s *spec) bool {
		return s.DeletesClaims && scalesAway(&v.view, user, s) && v.under(s).allReplicas() < quorum
	})
}

func (r *storedRecords) compare(v *present, read *timeline.ReadBack) (found *breach) {
	isLost := func(record int) bool { return record <= read.Through && !read.Records.Has(record) }
	lost := slices.DeleteFunc(slices.Clone(r.owed), func(record int) bool { return !isLost(record) })
	switch {
	case len(lost) == 0:
		return nil
	case read.Failure == "":
		found = v.breach(nil, noPod, "The application has lost %d of %s: %s.",
			len(lost), plural.Of(len(r.owed), "acknowledged write"), describeRecords(timeline.NumbersOf(lost)))
	case v.world.traffic.readThrough > 0:
		found = v.breach(nil, noPod, "The %s can no longer be read back, with %d of %d replicas Ready. %s",
			plural.Of(len(lost), "acknowledged write"), v.readyReplicas(), v.allReplicas(), read.Failure)
	default:
		// A client that has never read anything is no witness.
		return nil
	}
	r.owed = slices.DeleteFunc(r.owed, isLost)
	found.change = anyChange
	return found
}

func describeRecords(records timeline.Numbers) string {
	const most = 3
	var runs []string
	for _, run := range records[:min(len(records), most)] {
		runs = append(runs, fmt.Sprint(run[0])+when(run[1] > run[0], " to %d", run[1]))
	}
	return "record " + strings.Join(runs, ", ") + when(len(records) > most, " and more")
}
