package judge

import (
	"slices"

	"github.com/rollcall/rollcall/framework/timeline"
)

func (j *Judge) observeStall(stall *timeline.Stall) {
	if j.world.stalls[stall.Cause] = true; stall.Over {
		delete(j.world.stalls, stall.Cause)
	}
	j.world.readings = append(j.world.readings, reading{j.world.now, j.world.calm, j.world.stalled()})
}

// reading is both clocks at the moment that a stall began or ended.
type reading struct {
	now, calm timeline.Time
	stalled   bool
}

func (w *world) stalled() bool { return len(w.stalls) > 0 }

// calmSince returns how much time has passed outside stalls since a moment.
func (w *world) calmSince(at timeline.Time) timeline.Time {
	for _, r := range slices.Backward(w.readings) {
		switch {
		case r.now > at:
		case r.stalled:
			return w.calm - r.calm
		default:
			return w.calm - r.calm - (at - r.now)
		}
	}
	return w.calm - at
}
