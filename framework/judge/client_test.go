package judge_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
)

// withClient promises a client that writes never fail for more than 10 seconds, while two replicas are up.
func withClient(s *story) { only(scenario.Data, scenario.Availability)(s.withQuorum()) }

func (s *story) withQuorum() *story {
	s.Rules.Client = timeline.Client{MaxOutage: 10 * timeline.Second, Interval: timeline.Second / 2, Quorum: 2}
	return s
}

// used has three replicas, whose client has written five records and read them back.
func used(options ...option) *story {
	return parallel(append([]option{withClient}, options...)...).tries(5, timeline.Acknowledged).readsBack()
}

func (s *story) lastRecord() (last int) {
	for _, entry := range s.Entries {
		if entry.Operation != nil {
			last = entry.Operation.Record
		}
	}
	return last
}

// tries has the client write once a second, each time for half of it.
func (s *story) tries(seconds int, result timeline.Result) *story {
	for range seconds {
		began := s.wait(0.5).now
		write := &timeline.Operation{Record: s.lastRecord() + 1, Result: result, Began: began, Ended: s.wait(0.5).now}
		if result == timeline.Refused {
			write.Message = "no leader"
		}
		s.add(timeline.Entry{Operation: write})
	}
	return s
}

func (s *story) fails(seconds int) *story { return s.tries(seconds, timeline.Refused) }
func (s *story) recovers() *story         { return s.tries(1, timeline.Acknowledged).readsBack() }

// readsBack finds these runs of records or, with none, every record so far.
func (s *story) readsBack(runs ...[2]int) *story {
	if len(runs) == 0 {
		runs = [][2]int{{1, s.lastRecord()}}
	}
	return s.add(timeline.Entry{ReadBack: &timeline.ReadBack{Through: s.lastRecord(), Records: runs}})
}

func (s *story) cannotRead() *story {
	return s.add(timeline.Entry{ReadBack: &timeline.ReadBack{Through: s.lastRecord(), Failure: "Its read failed: no table."}})
}

func TestEveryAcknowledgedWriteIsThere(t *testing.T) {
	const lost = "data/no-pod/any"
	withClaims := func(options ...option) *story {
		s := unborn(append([]option{withClient}, options...)...)
		for ordinal, claim := range []string{"data-0", "data-1", "data-2"} {
			s.claim(timeline.Claim{Name: claim}).start(ordinal, "v1", mounts(claim))
		}
		return s.expect(scenario.Converged).wait(10).tries(5, timeline.Acknowledged).readsBack()
	}
	gone := func(s *story, claims ...string) *story {
		for _, claim := range claims {
			s.claim(timeline.Claim{Name: claim, Gone: true})
		}
		return s
	}
	taken := func(s *story, claims ...string) *story {
		return gone(s.step(timeline.Step{Removes: claims}), claims...)
	}
	onlyTheLatest := func(s *story) *story { return s.tries(1, timeline.Acknowledged).readsBack([2]int{6, 6}) }
	shrunk := func(to int, options ...option) *story {
		return withClaims(options...).set(replicas(to)).remove("web-2")
	}
	verdicts{
		{"all are", used(), passSaying("The client had 5 writes acknowledged, and none failed after the first.")},
		{"one is not", used().readsBack([2]int{1, 2}, [2]int{4, 5}), unsafe(lost, "has lost 1 of 5 acknowledged writes: record 3.")},
		{"the last is not", used().readsBack([2]int{1, 4}), unsafe(lost, "record 5.")},
		{"none is", onlyTheLatest(used()), unsafe(lost, "has lost 5 of 6 acknowledged writes: record 1 to 5.")},
		{"one that failed need not be", used().fails(1).tries(1, timeline.Unknown).readsBack([2]int{1, 5}), pass},
		{"but may be", used().fails(1).tries(1, timeline.Unknown).readsBack(), pass},
		{"nor one that ended after the reading began",
			used().tries(1, timeline.Acknowledged).add(timeline.Entry{ReadBack: &timeline.ReadBack{Through: 5, Records: timeline.Numbers{{1, 5}}}}), pass},
		{"they can no longer be read", used().cannotRead(), unsafe(lost, "can no longer be read back, with 3 of 3 replicas Ready. Its read failed")},
		{"which is no pass where the mode drops the rule", used(only(scenario.Availability)).cannotRead(), invalid("no longer read")},
		{"they never could be", parallel(withClient).tries(5, timeline.Acknowledged).cannotRead(), invalid("The client never worked")},
		{"none was ever written", parallel(withClient).fails(30).cannotRead(), invalid("The client never worked")},
		{"nor read", parallel(withClient).tries(5, timeline.Acknowledged), invalid("never read a record back")},
		{"the scenario deletes a quorum's claims", onlyTheLatest(taken(withClaims(), "data-0", "data-1")), pass},
		{"but one claim is no excuse", onlyTheLatest(taken(withClaims(), "data-0")), unsafe(lost, "")},
		{"nor are claims that the controller deletes", onlyTheLatest(gone(withClaims(), "data-0", "data-1")), unsafe(lost, "")},
		{"the policy deletes them in a scale-down below the quorum", onlyTheLatest(gone(shrunk(1, deletesClaims), "data-2")), pass},
		{"but not in one that keeps it", onlyTheLatest(gone(shrunk(2, deletesClaims), "data-2")), unsafe(lost, "")},
		{"nor against the policy", onlyTheLatest(gone(shrunk(1), "data-2")), unsafe(lost, "")},
	}.check(t)
}

func TestWritesNeverFailForLongerThanPromised(t *testing.T) {
	const tooLong = "availability/no-pod/update"
	twoDown := func(options ...option) *story { return used(options...).to("v2").remove("web-2", "web-1") }
	backUp := func(s *story) *story { return s.start(2, "v2").start(1, "v2") }
	starved := used().to("v2").fails(1).wait(60).fails(1).recovers()
	verdicts{
		{"a short outage", backUp(twoDown().fails(10)).recovers(), passSaying("its longest outage was 9.5s")},
		{"a long one", twoDown().fails(11), unsafe(tooLong, "Writes have failed for more than 10s, with 1 of 3 replicas Ready. The last said: no leader")},
		{"of writes that time out", twoDown().tries(11, timeline.Unknown), unsafe(tooLong, "")},
		{"with every pod Ready", used().to("v2").fails(11), unsafe(tooLong, "3 of 3")},
		{"two short ones", used().to("v2").fails(8).recovers().fails(8).recovers(), pass},
		{"before the first write", parallel(withClient).fails(30).recovers(), pass},
		{"while the client itself was not running", starved, pass},
		{"while the cluster is stalled", used().to("v2").stall(false).fails(20).stall(true).recovers(), pass},
		{"but not after it", used().to("v2").stall(false).fails(20).stall(true).fails(13), unsafe(tooLong, "")},
		{"the budget allows a quorum to go", twoDown(maxUnavailable(2)).fails(20), pass},
		{"the replicas are too few to keep one", used().to("v2", replicas(2)).fails(20), pass},
		{"and have yet to come back", used().set(replicas(0)).remove("web-2", "web-1", "web-0").to("v2", replicas(3)).fails(20), pass},
		{"but not once they have", backUp(used().set(replicas(1)).remove("web-2", "web-1").to("v2", replicas(3))).fails(12), unsafe(tooLong, "")},
		{"the scenario takes the second pod", used().to("v2").remove("web-2").lose("web-1").fails(20), pass},
		{"but one that it takes must be survived", used().to("v2").lose("web-1").fails(11), unsafe(tooLong, "2 of 3")},
		{"and one that has come back excuses nothing", used().lose("web-0").start(0, "v1").to("v2").remove("web-2", "web-1").fails(11), unsafe(tooLong, "")},
		{"a faulty pod passes for Ready", used().to("v2").replace(2, "v2", willCrash).fails(20), pass},
		{"but one that never did excuses nothing", used().to("v2").replace(2, "v2", lacksSecret).fails(11), unsafe(tooLong, "")},
		{"the workload is deleted", used().deleteWorkload().remove("web-2", "web-1", "web-0").fails(20), pass},
	}.check(t)
}

func TestOnlyAnOutageWithAQuorumMayBeDueToLoad(t *testing.T) {
	g := NewWithT(t)
	g.Expect(used().fails(11).outcome().Crowded).To(BeTrue())
	g.Expect(used().to("v2").remove("web-2", "web-1").fails(11).outcome().Crowded).To(BeFalse())
}

func TestTheDriverIsToldWhatToExpectOfTheClient(t *testing.T) {
	g := NewWithT(t)
	for name, want := range map[string]struct {
		story                    *story
		works, promised, written bool
	}{
		"with no client":               {parallel(), false, false, false},
		"before its first write":       {parallel(withClient).fails(1), true, true, false},
		"after it":                     {parallel(withClient).tries(1, timeline.Acknowledged), true, true, true},
		"with just a quorum":           {used().to("v2").remove("web-2"), true, true, true},
		"with less":                    {used().to("v2").remove("web-2", "web-1"), false, true, true},
		"with a faulty pod in service": {used().to("v2").replace(2, "v2", willCrash), false, true, true},
		"with too large a budget":      {used().to("v2", maxUnavailable(2)), true, false, true},
		"where the mode drops it":      {used(only(scenario.Data)), true, false, true},
		"once the workload is deleted": {used().deleteWorkload(), false, false, true},
	} {
		j := want.story.judge()
		g.Expect([]bool{j.ClientShouldWork(), j.ClientIsPromisedService(), j.ClientHasWritten()}).
			To(Equal([]bool{want.works, want.promised, want.written}), name)
	}
}

func TestAPassSaysWhatTheClientSaw(t *testing.T) {
	verdicts{
		{"one write", parallel(withClient).recovers(), passSaying("The client had 1 write acknowledged, and none failed after the first.")},
		{"no outage before the first", parallel(withClient).fails(5).recovers(), passSaying("none failed after the first")},
		{"nor after the workload's deletion", used().deleteWorkload().remove("web-2", "web-1", "web-0").fails(5), passSaying("none failed after the first")},
		{"the longest of several", used().fails(3).recovers().fails(2).recovers(), passSaying("its longest outage was 2.5s")},
	}.check(t)
}

func TestAnOutageIsOneFinding(t *testing.T) {
	NewWithT(t).Expect(used().fails(30).outcome().Findings).To(HaveLen(1))
}
