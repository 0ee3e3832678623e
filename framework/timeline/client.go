package timeline

import "slices"

// Client is what the target promises to a client of the real application.
type Client struct {
	// MaxOutage is the longest that writes may keep failing, and Interval the client's pause between two.
	MaxOutage Time `json:"maxOutage"`
	Interval  Time `json:"interval"`
	// Quorum is how many replicas the application needs in order to take writes.
	Quorum int `json:"quorum"`
}

// Operation is the client's write of one numbered record. It is recorded once it has ended.
type Operation struct {
	Record int    `json:"record"`
	Result Result `json:"result"`
	// Began and Ended are by the node's clock, since the client's log may reach Rollcall late.
	Began Time `json:"began"`
	Ended Time `json:"ended"`
	// Message is what a write that failed printed.
	Message string `json:"message,omitempty"`
}

// Result is what became of a write.
type Result string

// The results. A record that was not acknowledged may have been stored all the same.
const (
	Acknowledged Result = "acknowledged"
	Refused      Result = "refused"
	// Unknown is a write that got no answer in time.
	Unknown Result = "unknown"
)

// Results lists the results.
func Results() []Result { return []Result{Acknowledged, Refused, Unknown} }

// ReadBack is the client's reading of all the records.
type ReadBack struct {
	// Through is the last record whose write had ended when the reading began.
	Through int     `json:"through"`
	Records Numbers `json:"records,omitempty"`
	// Failure says why the records could not be read for a whole deadline, though the application had its quorum.
	Failure string `json:"failure,omitempty"`
}

// Numbers is a set of numbers, as the first and the last of each unbroken run.
type Numbers [][2]int

// NumbersOf returns the set of some numbers.
func NumbersOf(numbers []int) (set Numbers) {
	for _, n := range slices.Sorted(slices.Values(numbers)) {
		if last := len(set) - 1; last >= 0 && n-1 <= set[last][1] {
			set[last][1] = n
		} else {
			set = append(set, [2]int{n, n})
		}
	}
	return set
}

// Has reports whether a number is in the set.
func (s Numbers) Has(n int) bool {
	return slices.ContainsFunc(s, func(run [2]int) bool { return run[0] <= n && n <= run[1] })
}
