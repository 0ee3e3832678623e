package judge

import (
	"slices"

	"github.com/rollcall/rollcall/framework/timeline"
)

func (j *Judge) observeStall(stall *timeline.Stall) {
	if j.stalls[stall.Cause] = true; stall.Over {
		delete(j.stalls, stall.Cause)
	}
	j.readings = append(j.readings, reading{j.now, j.calm, len(j.stalls) > 0})
}

// reading is both clocks at the moment that a stall began or ended.
type reading struct {
	now, calm timeline.Time
	stalled   bool
}

// calmSince returns how much time has passed outside stalls since a moment.
func (j *Judge) calmSince(at timeline.Time) timeline.Time {
	for _, r := range slices.Backward(j.readings) {
		switch {
		case r.now > at:
		case r.stalled:
			return j.calm - r.calm
		default:
			return j.calm - r.calm - (at - r.now)
		}
	}
	return j.calm - at
}
