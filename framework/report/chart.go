package report

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/timeline"
)

// chart is a timeline laid out for drawing. Positions are percentages of its width.
type chart struct {
	Lanes     []*lane
	Marks     []mark
	Revisions []string
	End       timeline.Time
	hasClient bool
}

// lane holds every pod that has had one name.
type lane struct {
	Name    string
	ordinal int
	Spans   []span
}

// span is a stretch in which a pod looked the same.
type span struct {
	From, To    timeline.Time
	Left, Width float64
	Revision    string
	// Colour picks the revision's colour, and Look the pattern of the state.
	Colour         int
	Look           string
	State, Message string
	uid            string
}

// Label returns as much of the revision and the state as fits.
func (s span) Label() string {
	const widthOfALetter = 0.8
	for _, label := range []string{s.Revision + " · " + s.State, s.Revision} {
		if float64(len(label)+1)*widthOfALetter < s.Width {
			return label
		}
	}
	return ""
}

// mark is a step, a broken rule or the remedy by hand.
type mark struct {
	At           timeline.Time
	Left         float64
	Symbol, Text string
	Look         string
	// Row keeps the symbols of marks that are close together apart.
	Row int
}

const (
	colours = 5
	// maxLanes and maxDeletions keep the page of a very large workload readable.
	maxLanes     = 40
	maxDeletions = 20
)

// loadChart returns the chart of a result whose artifacts are in dir. It returns nil if they are not,
// so that a report which was copied without them still renders.
func loadChart(dir string, result Result) *chart {
	if result.Artifacts == "" {
		return nil
	}
	t, err := timeline.Load(filepath.Join(dir, result.Artifacts, TimelineFile))
	if err != nil {
		return nil
	}
	return newChart(t, result.Findings)
}

func newChart(t *timeline.Timeline, findings []judge.Finding) *chart {
	c := &chart{}
	steps, deletions := 0, 0
	for _, entry := range t.Entries {
		c.End = entry.At
		switch {
		case entry.Step != nil:
			steps++
			c.Marks = append(c.Marks, mark{At: entry.At, Symbol: strconv.Itoa(steps), Text: entry.Step.Text, Look: "step"})
		case entry.Remedy != nil:
			text := "after the verdict, by hand: delete " + entry.Remedy.Pod
			if len(entry.Remedy.Finalizers) > 0 {
				text = "after the verdict, by hand: remove the finalizer of " + entry.Remedy.Pod
			}
			c.Marks = append(c.Marks, mark{At: entry.At, Symbol: "R", Text: text, Look: "remedy"})
		case entry.Write != nil && entry.Write.Disturbance != "":
			c.Marks = append(c.Marks, mark{At: entry.At, Symbol: "!", Text: fmt.Sprintf("%s: %s, and %s", entry.Write.By, entry.Write, entry.Write.Disturbance), Look: "remedy"})
		case entry.Write != nil && entry.Write.Removes() && entry.Write.OnPod(entry.Write.Name) && deletions < maxDeletions:
			deletions++
			c.Marks = append(c.Marks, mark{At: entry.At, Symbol: "↓", Text: fmt.Sprintf("%s: %s", entry.Write.By, entry.Write), Look: "write"})
		case entry.Eviction != nil && deletions < maxDeletions:
			deletions++
			c.Marks = append(c.Marks, mark{At: entry.At, Symbol: "⊘", Text: fmt.Sprintf("the drain could not evict %s: %s", entry.Eviction.Pod, entry.Eviction.Refusal), Look: "write"})
		case entry.Node != nil:
			c.addNode(entry.At, entry.Node)
		case entry.Operation != nil:
			c.addOperation(entry.Operation)
		case entry.Pod != nil:
			c.addPod(entry.At, entry.Pod)
		case entry.JobPod != nil && (entry.JobPod.Symptom || c.hasLane(entry.JobPod.Name)):
			// A Job that runs as it should would only crowd the picture.
			c.addPod(entry.At, entry.JobPod)
		}
	}
	for _, finding := range findings {
		c.Marks = append(c.Marks, mark{At: finding.At, Symbol: "✕", Text: finding.Rule + ": " + finding.Message, Look: "broken"})
	}
	slices.SortStableFunc(c.Marks, func(a, b mark) int { return cmp.Compare(a.At, b.At) })
	slices.SortStableFunc(c.Lanes, func(a, b *lane) int { return a.ordinal - b.ordinal })
	c.Lanes = c.Lanes[max(len(c.Lanes)-maxLanes, 0):]
	c.layOut()
	return c
}

// addNode gives a node a lane below those of the pods.
func (c *chart) addNode(at timeline.Time, node *timeline.Node) {
	next := span{From: at, To: -1, Revision: cmp.Or(node.Zone, "node"), Look: "node", State: "Ready"}
	switch {
	case node.Unreachable:
		next.Look, next.State = "node lost", "unreachable"
	case node.Unready:
		next.Look, next.State = "node lost", "NotReady"
	case node.Cordoned:
		next.Look, next.State = "node cordoned", "cordoned"
	case node.Tainted:
		next.Look, next.State = "node cordoned", "tainted"
	case node.Relabelled:
		next.Look, next.State = "node cordoned", "relabelled"
	}
	c.lane(node.Name, math.MaxInt32).extend(next, node.Gone)
}

// addOperation gives the client a lane below those of the pods, which begins with its first acknowledged write.
func (c *chart) addOperation(write *timeline.Operation) {
	next := span{From: min(write.Began, c.End), To: -1, Revision: "writes", Look: "client", State: "acknowledged"}
	if write.Result != timeline.Acknowledged {
		next.Look, next.State, next.Message = "client lost", "failing", write.Message
	}
	c.hasClient = c.hasClient || write.Result == timeline.Acknowledged
	if c.hasClient {
		c.lane("the client", math.MaxInt32).extend(next, false)
	}
}

func (c *chart) hasLane(name string) bool {
	return slices.ContainsFunc(c.Lanes, func(l *lane) bool { return l.Name == name })
}

func (c *chart) lane(name string, ordinal int) *lane {
	i := slices.IndexFunc(c.Lanes, func(l *lane) bool { return l.Name == name })
	if i < 0 {
		i, c.Lanes = len(c.Lanes), append(c.Lanes, &lane{Name: name, ordinal: ordinal})
	}
	return c.Lanes[i]
}

func (c *chart) addPod(at timeline.Time, pod *timeline.Pod) {
	if !slices.Contains(c.Revisions, pod.Revision) {
		c.Revisions = append(c.Revisions, pod.Revision)
	}
	next := span{From: at, To: -1, Revision: pod.Revision, Colour: slices.Index(c.Revisions, pod.Revision) % colours, Message: pod.Message, uid: pod.UID}
	if next.Look, next.State = look(pod); pod.Node != "" {
		next.State += " on " + pod.Node
	}
	c.lane(pod.Name, pod.Ordinal).extend(next, pod.Gone)
}

// extend ends the last span, unless the next looks the same.
func (l *lane) extend(next span, gone bool) {
	if n := len(l.Spans); n > 0 && l.Spans[n-1].To < 0 {
		last := &l.Spans[n-1]
		if !gone && last.uid == next.uid && last.Look == next.Look && last.Revision == next.Revision {
			last.State, last.Message = next.State, cmp.Or(next.Message, last.Message)
			return
		}
		last.To = next.From
	}
	if !gone {
		l.Spans = append(l.Spans, next)
	}
}

func look(pod *timeline.Pod) (class, state string) {
	switch {
	case !pod.Live() && len(pod.Finalizers) > 0 && pod.Terminal:
		return "held", pod.State + ", held by a finalizer"
	case pod.Deleting:
		return "ending", "Terminating"
	case pod.Terminal:
		return "ending", pod.State
	case pod.Serving():
		return "ready", "Ready"
	case len(pod.SchedulingGates) > 0:
		return "held", pod.State
	case pod.Symptom || pod.SymptomEvent != "":
		return "faulty", pod.State
	}
	return "starting", pod.State
}

// layOut gives each gap between changes a width by its square root, so
// that half a minute of waiting does not squeeze the rollout into a sliver.
func (c *chart) layOut() {
	times := []timeline.Time{c.End}
	for _, m := range c.Marks {
		times = append(times, m.At)
	}
	for _, l := range c.Lanes {
		for i := range l.Spans {
			if l.Spans[i].To < 0 {
				l.Spans[i].To = c.End
			}
			times = append(times, l.Spans[i].From, l.Spans[i].To)
		}
	}
	times = slices.Compact(slices.Sorted(slices.Values(times)))
	offsets, total := map[timeline.Time]float64{}, 0.0
	for i := 1; i < len(times); i++ {
		total += math.Sqrt(float64(times[i] - times[i-1]))
		offsets[times[i]] = total
	}
	percent := func(offset float64) float64 { return math.Round(offset/max(total, 1)*1e4) / 100 }
	for _, l := range c.Lanes {
		for i := range l.Spans {
			s := &l.Spans[i]
			s.Left, s.Width = percent(offsets[s.From]), percent(offsets[s.To]-offsets[s.From])
		}
	}
	for i := range c.Marks {
		m := &c.Marks[i]
		if m.Left = percent(offsets[m.At]); i > 0 && m.Left-c.Marks[i-1].Left < 2 {
			m.Row = (c.Marks[i-1].Row + 1) % 3
		}
	}
}
