// Package recorder writes the timelines of the cases that are running on one cluster. A Watcher and the tap report
// changes to the Registry, which routes each to the Recorder of its case.
//
// The Registry's lock is taken before a Recorder's, never after.
package recorder

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/scenario"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/lab/driver/abort"
	"github.com/rollcall/rollcall/internal/workload"
)

const (
	// maxTickGap is the longest gap between ticks while Rollcall is running. A longer one means that it was suspended.
	maxTickGap = timeline.Second
	suspended  = "Rollcall itself was not running"
)

// Config describes a case to its recorder.
type Config struct {
	Workload *workload.Workload
	Case     timeline.Case
	Rules    timeline.Rules
	// Canary says that the workload is a canary, and no case of the user's.
	Canary bool
	// ClockSkew returns how far the cluster's clock is ahead of ours.
	ClockSkew func() time.Duration
	// Cancel is called when the case is aborted.
	Cancel context.CancelCauseFunc
}

// Recorder writes one case's timeline, and keeps a judge up to date with it.
type Recorder struct {
	config  Config
	changed chan struct{}
	// paused holds the workload's latest state while that waits to be promoted.
	paused chan *unstructured.Unstructured

	mu       sync.Mutex
	workload *workload.Workload
	state    State
	stalls   int
	// lastActivity is the ActiveTime at which a step last began, or a sound pod last changed.
	lastActivity timeline.Time
	status       timeline.Workload
	conditions   []timeline.Condition
	queue        timeline.Queue
	// objects holds the latest state of all that exists, by kind and name.
	objects map[string]runtime.Object
	parts   map[scenario.ObjectName]part
	writes  writeLog
	// updates counts the new versions of those objects, where there is no tap to show the writes.
	updates int
	// essentials is what each pod must have of its template.
	essentials workload.Essentials
	// blocked says that the case waits for other cases.
	blocked         bool
	aborted, closed bool
}

// New returns a recorder whose timeline starts now.
func New(config Config) *Recorder {
	// Availability is counted from the cluster's timestamps, so the timeline goes by the wall clock as they do.
	// The monotonic clock stops while a laptop sleeps, and a sound controller would then seem not to have waited.
	record := timeline.New(time.Now().Round(0), config.Rules)
	record.Case = config.Case
	return &Recorder{
		config:   config,
		changed:  make(chan struct{}, 1),
		paused:   make(chan *unstructured.Unstructured, 1),
		workload: config.Workload,
		objects:  map[string]runtime.Object{},
		parts:    map[scenario.ObjectName]part{},
		writes:   writeLog{resources: []string{timeline.Pods}, bursts: map[string]burst{}},
		state: State{
			Timeline: record,
			Judge:    judge.New(config.Rules),
			Claims:   map[string]timeline.Claim{},
			Nodes:    map[string]timeline.Node{},
			JobPods:  map[string]timeline.Pod{},
			pods:     map[string]timeline.Pod{},
		},
	}
}

// Rules returns what the case is held to.
func (r *Recorder) Rules() timeline.Rules { return r.config.Rules }

// Paused delivers the workload whenever its rollout waits to be promoted.
func (r *Recorder) Paused() <-chan *unstructured.Unstructured { return r.paused }

// SetWorkload replaces the workload with that of a longer scenario.
func (r *Recorder) SetWorkload(w *workload.Workload) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.workload = w
}

// SetEssentials says what a pod must have of its template from now on.
func (r *Recorder) SetEssentials(essentials workload.Essentials) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.essentials = essentials
}

// Add appends an entry, at the present time.
func (r *Recorder) Add(entry timeline.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.add(entry)
}

// Tick tells the judge the time. It stores no entry, since the next one moves the clock as far.
func (r *Recorder) Tick() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return
	}
	if setBack := r.state.Now - r.wallTime(); setBack > maxTickGap {
		r.abort(fmt.Errorf("the machine's clock was set back by %s", setBack))
	}
	before := r.state.Judge.Progress()
	r.advance(r.timeAfterSuspension())
	r.state.Judge.Observe(timeline.Entry{At: r.state.Now})
	if r.state.Judge.Progress() != before {
		r.notify()
	}
}

func (r *Recorder) add(entry timeline.Entry) {
	// The timeline of a case that has ended is read without the lock.
	if !r.closed {
		r.addAt(r.timeAfterSuspension(), entry)
		r.notify()
	}
}

func (r *Recorder) wallTime() timeline.Time { return timeline.Span(time.Since(r.state.Timeline.Start)) }

// timeAfterSuspension returns the present time. If Rollcall has been suspended, it first records that as a stall.
func (r *Recorder) timeAfterSuspension() timeline.Time {
	now := max(r.wallTime(), r.state.Now)
	if now-r.state.Now > maxTickGap {
		r.addAt(r.state.Now, timeline.Entry{Stall: &timeline.Stall{Cause: suspended}})
		r.addAt(now, timeline.Entry{Stall: &timeline.Stall{Cause: suspended, Over: true}})
	}
	return now
}

func (r *Recorder) advance(to timeline.Time) {
	if r.stalls == 0 {
		r.state.ActiveTime += to - r.state.Now
	}
	r.state.Now = to
}

func (r *Recorder) addAt(at timeline.Time, entry timeline.Entry) {
	r.advance(at)
	switch {
	case entry.Stall != nil && entry.Stall.Over:
		r.stalls--
	case entry.Stall != nil:
		r.stalls++
	case entry.Step != nil, entry.Pod != nil && entry.Pod.Fault == "":
		r.lastActivity = r.state.ActiveTime
	}
	entry.At = at
	r.state.Judge.Observe(entry)
	r.state.Timeline.Entries = append(r.state.Timeline.Entries, entry)
}

func (r *Recorder) notify() {
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

// Block stops the case's clocks while it waits for other cases, until unblock is called.
func (r *Recorder) Block(cause string) (unblock func()) {
	set := func(blocked bool) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.blocked = blocked
		r.add(timeline.Entry{Stall: &timeline.Stall{Cause: cause, Over: !blocked}})
	}
	set(true)
	return func() { set(false) }
}

// Abort ends the case. Only the first cause is recorded.
func (r *Recorder) Abort(cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.abort(cause)
}

func (r *Recorder) abort(cause error) {
	if !r.aborted {
		r.aborted = true
		r.add(timeline.Entry{Abort: &timeline.Abort{Unsupported: abort.IsUnsupported(cause), Reason: abort.Reason(cause)}})
	}
	r.config.Cancel(cause)
}

// Close returns the timeline, which no longer changes.
func (r *Recorder) Close() *timeline.Timeline {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	return r.state.Timeline
}

// Read calls read while nothing changes. It must not keep the state, nor call the recorder.
func (r *Recorder) Read(read func(*State)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	read(&r.state)
}

// ErrTimeout is what Await returns when it gives up.
var ErrTimeout = errors.New("timed out")

// Await returns once done, which is called as by Read, is true. A timeout of 0 is none. Stalls do not count
// towards the timeout, but they extend it by at most the case's patience. Only one goroutine may wait at a time.
func (r *Recorder) Await(ctx context.Context, timeout timeline.Time, done func(*State) bool) error {
	began := time.Now()
	var activeAtStart timeline.Time
	r.Read(func(s *State) { activeAtStart = s.ActiveTime })
	for {
		var met bool
		var active timeline.Time
		r.Read(func(s *State) {
			met = done(s)
			active = s.ActiveTime - activeAtStart
		})
		if met {
			return nil
		}
		outOfPatience := timeline.Span(time.Since(began)) > timeout+r.config.Rules.Patience
		if timeout > 0 && (active > timeout || outOfPatience) {
			return ErrTimeout
		}
		select {
		case <-r.changed:
		case <-time.After(time.Second):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// AwaitCluster waits for something that the controller has no part in, so a timeout is an error and no verdict.
func (r *Recorder) AwaitCluster(ctx context.Context, what string, done func(*State) bool) error {
	err := r.Await(ctx, r.config.Rules.Patience, done)
	if errors.Is(err, ErrTimeout) {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return err
}

// Objects returns the latest state of the workload, its pods and its claims, by kind and name.
func (r *Recorder) Objects() (objects []runtime.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(r.objects)) {
		objects = append(objects, r.objects[key])
	}
	return objects
}
