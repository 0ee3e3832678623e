// Package recorded holds the judge to real runs: one timeline for each known bug of a real controller, and for each
// defect and habit of test/flawed. A change that lets one of them pass, or blames a sound one, fails here with no cluster.
//
// To add timelines, or record them again, run the cases and then:
//
//	go test ./test/recorded -run Record -from FOLDER -match REGEXP
//	go test ./test/recorded -run Grounds -update
//
// Read the changes to testdata/verdicts.txt and testdata/reasons.txt before you commit them.
package recorded

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/plan"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/host/programs"
	"github.com/rollcall/rollcall/internal/runner/grade"
)

var (
	from  = flag.String("from", "", "a folder of artifacts to record timelines from")
	match = flag.String("match", "", "record only the cases whose TARGET.SCENARIO.MODE matches")
)

const verdictsFile = "testdata/verdicts.txt"

func fileOf(name string) string { return filepath.Join("testdata", name+".json.gz") }

func summary(outcome judge.Outcome) string {
	return strings.TrimSpace(string(outcome.Verdict) + " " + outcome.Signature)
}

// verdicts returns each recording's verdict and signature, by its name.
func verdicts(g Gomega) map[string]string {
	text, err := os.ReadFile(verdictsFile)
	g.Expect(err).NotTo(HaveOccurred())
	all := map[string]string{}
	for line := range strings.Lines(string(text)) {
		name, verdict, _ := strings.Cut(strings.TrimSpace(line), " ")
		all[name] = verdict
	}
	return all
}

// recordings returns each timeline, by its name.
func recordings(t *testing.T) map[string]*timeline.Timeline {
	g, plain := NewWithT(t), filepath.Join(t.TempDir(), report.TimelineFile)
	all := map[string]*timeline.Timeline{}
	for name := range verdicts(g) {
		packed, err := os.ReadFile(fileOf(name))
		g.Expect(err).NotTo(HaveOccurred())
		reader, err := gzip.NewReader(bytes.NewReader(packed))
		g.Expect(err).NotTo(HaveOccurred())
		data, err := io.ReadAll(reader)
		g.Expect(errors.Join(err, os.WriteFile(plain, data, 0o644))).To(Succeed())
		all[name], err = timeline.Load(plain)
		g.Expect(err).NotTo(HaveOccurred(), name)
	}
	g.Expect(filepath.Glob(fileOf("*"))).To(HaveLen(len(all)), "a recording has no line in "+verdictsFile)
	return all
}

func TestEachRecordingKeepsItsVerdict(t *testing.T) {
	wanted := verdicts(NewWithT(t))
	for name, record := range recordings(t) {
		if outcome := judge.Timeline(record); summary(outcome) != wanted[name] {
			t.Errorf("%s was %s, and is now %s: %s", name, wanted[name], summary(outcome), outcome.Reason)
		}
	}
}

func TestTheBuiltInTargetsKnowTheirRecordedBugs(t *testing.T) {
	g := NewWithT(t)
	catalog, err := plan.Builtin()
	g.Expect(err).NotTo(HaveOccurred())
	failures := 0
	for name, record := range recordings(t) {
		outcome := judge.Timeline(record)
		for _, subject := range catalog.Targets {
			if subject.Name == record.Case.Target && len(subject.KnownGaps) > 0 && outcome.Verdict.Failed() {
				terms := grade.Terms{Gaps: subject.Gaps(record.Case.Scenario, record.Case.Mode, programs.DefaultKubernetes)}
				g.Expect(terms.Result(outcome).Known()).To(BeTrue(), name)
				failures++
			}
		}
	}
	g.Expect(failures).To(BeNumerically(">", 10))
}

func TestRecord(t *testing.T) {
	if *from == "" {
		t.Skip("It records timelines only when given -from.")
	}
	g, wanted := NewWithT(t), regexp.MustCompile(*match)
	all := verdicts(g)
	err := filepath.WalkDir(*from, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Base(path) != report.TimelineFile || !isFinalAttempt(path) {
			return err
		}
		record, err := timeline.Load(path)
		if err != nil {
			return err
		}
		// The tests of test/flawed number their targets.
		record.Case.Target = numbered.ReplaceAllString(record.Case.Target, "flawed-")
		name := fmt.Sprintf("%s.%s.%s", record.Case.Target, record.Case.Scenario, record.Case.Mode)
		if !wanted.MatchString(name) {
			return nil
		}
		all[name] = summary(judge.Timeline(record))
		return save(name, record)
	})
	g.Expect(err).NotTo(HaveOccurred())
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(all)) {
		fmt.Fprintln(&text, name, all[name])
	}
	g.Expect(os.WriteFile(verdictsFile, []byte(text.String()), 0o644)).To(Succeed())
}

var numbered = regexp.MustCompile(`^\d+-`)

// isFinalAttempt tells a case's own timeline from that of an earlier attempt, which is in a folder beneath it.
func isFinalAttempt(path string) bool {
	_, err := os.Stat(filepath.Join(filepath.Dir(path), "..", report.TimelineFile))
	return err != nil
}

// save leaves out the events that are no warning, which the judge has no use for.
func save(name string, record *timeline.Timeline) error {
	record.Entries = slices.DeleteFunc(record.Entries, func(e timeline.Entry) bool { return e.Event != nil && !e.Event.Warning })
	data, err := record.Encode()
	if err != nil {
		return err
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err = writer.Write(data)
	return errors.Join(err, writer.Close(), os.WriteFile(fileOf(name), packed.Bytes(), 0o644))
}
