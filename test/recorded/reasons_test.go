package recorded

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rollcall/rollcall/framework/judge"
	"github.com/rollcall/rollcall/framework/timeline"
)

const reasonsFile = "testdata/reasons.txt"

var update = flag.Bool("update", false, "write "+reasonsFile+" from what the judge says now")

// grounds is what a user reads of a verdict, and what the runner and the driver go by.
func grounds(record *timeline.Timeline) string {
	j := judge.New(record.Rules)
	var met []string
	for _, entry := range record.Entries {
		before := j.Progress()
		if j.Observe(entry); j.Progress() == judge.Met && before != judge.Met {
			met = append(met, entry.At.String())
		}
	}
	outcome := j.Outcome()
	text := fmt.Sprintf("%s Met at %v.", outcome.Reason, met)
	for _, finding := range outcome.Findings {
		text += fmt.Sprintf(" [%s %s]", finding.At, finding.Signature)
	}
	if outcome.Crowded {
		text += " Crowded."
	}
	if outcome.Idle {
		text += " Idle."
	}
	return strings.ReplaceAll(text, "\n", " ")
}

// A verdict can be right while its reason is not, or while a step is let go too soon.
func TestEachRecordingKeepsItsGrounds(t *testing.T) {
	g, all := NewWithT(t), recordings(t)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		lines = append(lines, name+": "+grounds(all[name]))
	}
	if *update {
		g.Expect(os.WriteFile(reasonsFile, []byte(strings.Join(lines, "\n")+"\n"), 0o644)).To(Succeed())
	}
	stored, err := os.ReadFile(reasonsFile)
	g.Expect(err).NotTo(HaveOccurred())
	wanted := strings.Split(strings.TrimSpace(string(stored)), "\n")
	g.Expect(lines).To(HaveLen(len(wanted)), "the recordings have changed: run this with -update")
	for i, line := range lines {
		if line != wanted[i] {
			t.Errorf("If this change is right, run the test with -update.\nwas: %s\nnow: %s", wanted[i], line)
		}
	}
}
