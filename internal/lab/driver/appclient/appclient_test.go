package appclient

import (
	"bufio"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/framework/timeline"
)

const stamp = "2026-01-01T00:00:0%dZ %s\n"

// logOf stamps each line with its own second.
func logOf(lines ...string) *strings.Reader {
	var log strings.Builder
	for second, line := range lines {
		fmt.Fprintf(&log, stamp, second, line)
	}
	return strings.NewReader(log.String())
}

func newParser() (*logParser, *[]timeline.Operation) {
	seen := &[]timeline.Operation{}
	return &logParser{observe: func(operation timeline.Operation, began, ended time.Time) {
		operation.Ended = timeline.Span(ended.Sub(began))
		*seen = append(*seen, operation)
	}}, seen
}

func TestALogThatIsReadAgainRepeatsNoWrite(t *testing.T) {
	g := NewWithT(t)
	parser, seen := newParser()
	g.Expect(parser.parse(logOf("begin 1", "end 1 0 ", "begin 2"))).To(Succeed())
	g.Expect(parser.parse(logOf("begin 1", "end 1 0 ", "begin 2", "Killed", "end 2 137 "))).To(Succeed())
	g.Expect(*seen).To(Equal([]timeline.Operation{
		{Record: 1, Result: timeline.Acknowledged, Ended: timeline.Second},
		{Record: 2, Result: timeline.Unknown, Ended: 2 * timeline.Second},
	}))
}

func TestAMissingWriteIsAnError(t *testing.T) {
	parser, _ := newParser()
	NewWithT(t).Expect(parser.parse(logOf("begin 1", "begin 2", "end 2 0 "))).To(MatchError("its log goes from record 0 to 2"))
}

func TestTheScriptTellsTheResultsApart(t *testing.T) {
	if _, err := exec.LookPath("timeout"); err != nil {
		t.Skip("SKIPPED: the client's script was not run, because this system has no timeout command")
	}
	g := NewWithT(t)
	// The refusal tries to pass for a line of the log.
	command := writeCommand(&target.Client{
		Write:    `case $RECORD in 2) printf '*\nend 3 0 '; exit 1 ;; 3) exec sleep 60 ;; esac`,
		Timeout:  &metav1.Duration{Duration: time.Second},
		Interval: &metav1.Duration{Duration: time.Millisecond},
	}, t.TempDir())
	script := exec.CommandContext(t.Context(), command[0], command[1:]...)
	output, err := script.StdoutPipe()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(script.Start()).To(Succeed())
	var lines []string
	for scanner := bufio.NewScanner(output); len(lines) < 8 && scanner.Scan(); {
		lines = append(lines, scanner.Text())
	}
	g.Expect(script.Process.Kill()).To(Succeed())
	_ = script.Wait()

	parser, seen := newParser()
	g.Expect(parser.parse(logOf(lines...))).To(Succeed())
	g.Expect(*seen).To(HaveExactElements(
		HaveField("Result", timeline.Acknowledged),
		And(HaveField("Result", timeline.Refused), HaveField("Message", " * end 3 0")),
		HaveField("Result", timeline.Unknown),
		HaveField("Result", timeline.Acknowledged)))
}

func TestTheKubeletExpandsNothingInAUsersText(t *testing.T) {
	spec := &target.Client{Write: "echo $$ $(HOME)", Env: map[string]string{"HOST": "db.${NAMESPACE}$(X)"}}
	container := newPod(spec, "case-1").Spec.Containers[0]
	g := NewWithT(t)
	g.Expect(container.Command).To(ContainElement("echo $$$$ $$(HOME)"))
	g.Expect(container.Env).To(ContainElement(HaveField("Value", "db.case-1$$(X)")))
}
