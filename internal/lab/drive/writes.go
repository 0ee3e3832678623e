package drive

import (
	"cmp"
	"time"

	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/lab/tap"
)

const (
	// digestion is how long a controller gets to take in what it has been sent, before it begins to write.
	digestion = 500 * time.Millisecond
	// Writes that are less than burstGap apart may all follow from one look at the cache, for up to longestBurst.
	burstGap     = 500 * time.Millisecond
	longestBurst = 1500 * time.Millisecond
	// mostWrites keeps the timeline of a hot loop small. Deletions are recorded beyond it, since pods are judged by them.
	mostWrites = 5000
)

// writer is what a recorder keeps of one actor's writes.
type writer struct{ burstBegan, last time.Time }

// decide is the tap's question about each write.
func (d *Driver) decide(w tap.Write) tap.Decision {
	// An object that has no namespace, such as a queue, is named after its case's.
	r := d.recorderOf(cmp.Or(w.Namespace, w.Name))
	if r == nil {
		return tap.Decision{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.trap.fences(w):
		return tap.Decision{Drop: true}
	case w.Resource == "events" || r.closed:
		return tap.Decision{}
	}
	entry := r.describeWrite(w)
	decision := r.trap.decide(w, entry)
	sprung := decision.Answered
	decision.Answered = func(status int) {
		r.locked(func() {
			// The timeline of a case that has ended is read without the lock.
			if !r.closed {
				entry.Status = status
			}
		})
		if sprung != nil {
			sprung(status)
		}
	}
	if r.writes++; r.writes <= mostWrites || entry.Removes() || entry.Disturbance != "" {
		r.addLocked(timeline.Entry{Write: entry})
	}
	return decision
}

func (r *recorder) describeWrite(w tap.Write) *timeline.Write {
	now, past := time.Now(), r.writers[w.By.Name]
	if now.Sub(past.last) > burstGap {
		past.burstBegan = now
	}
	past.last = now
	r.writers[w.By.Name] = past
	entry := &timeline.Write{
		By: w.By.Name, Verb: w.Verb, Resource: w.Resource, Name: w.Name, Grace: w.Grace, IfUID: w.IfUID, IfVersion: w.IfVersion,
		Delivered: map[string]uint64{},
		Digested:  w.By.Delivered(timeline.Pods, now.Add(-digestion-min(now.Sub(past.burstBegan), longestBurst))),
	}
	for _, resource := range r.resources {
		if version := w.By.Delivered(resource, now); version != 0 {
			entry.Delivered[resource] = version
		}
	}
	return entry
}
