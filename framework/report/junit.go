package report

import (
	"encoding/xml"
	"fmt"
	"strings"
	"time"

	"github.com/onsi/ginkgo/v2/reporters"

	"github.com/rollcall/rollcall/framework/judge"
)

// JUnit renders one test suite for each target. It agrees with the exit status: a
// known gap is skipped, never passed, and is a failure in a strict run. A provisional case is skipped too, unless the run is strict.
func (r *Report) JUnit() ([]byte, error) {
	all := reporters.JUnitTestSuites{Time: r.Seconds}
	for _, target := range r.Targets {
		suite := reporters.JUnitTestSuite{Name: target.Name, Package: "rollcall", Timestamp: r.Started.UTC().Format(time.RFC3339)}
		suite.Properties.Properties = []reporters.JUnitProperty{
			{Name: "cluster", Value: r.Cluster}, {Name: "node", Value: r.Node}, {Name: "kubernetes", Value: target.Kubernetes},
		}
		for _, result := range r.Select(func(result Result) bool { return result.Target == target.Name }) {
			test := reporters.JUnitTestCase{
				Name: fmt.Sprintf("%s (%s)", result.Scenario, result.Mode), Classname: target.Name + "." + string(result.Suite),
				Status: string(result.Verdict), Time: result.Seconds,
			}
			switch counted, counts := result.Counted(r.Strict); {
			case result.Objection(r.Strict) != "":
				suite.Failures++
				test.Failure = &reporters.JUnitFailure{Type: string(result.Verdict), Message: result.Complaint(r.Strict), Description: result.Details()}
			case counts && counted.Verdict == judge.Error:
				suite.Errors++
				test.Error = &reporters.JUnitError{Type: string(counted.Verdict), Message: counted.Reason, Description: result.Details()}
			case result.Excuse(r.Strict) != "":
				suite.Skipped++
				test.Skipped, test.SystemOut = &reporters.JUnitSkipped{Message: result.Excuse(r.Strict)}, result.Details()
			default:
				test.SystemOut = strings.Join(result.Remarks(), "\n")
			}
			suite.Tests, suite.Time, suite.TestCases = suite.Tests+1, suite.Time+result.Seconds, append(suite.TestCases, test)
		}
		all.Tests, all.Failures, all.Errors = all.Tests+suite.Tests, all.Failures+suite.Failures, all.Errors+suite.Errors
		all.Disabled, all.TestSuites = all.Disabled+suite.Skipped, append(all.TestSuites, suite)
	}
	if why := r.incomplete(); why != "" {
		test := reporters.JUnitTestCase{Name: "the run", Classname: "rollcall", Status: string(judge.Error), Error: &reporters.JUnitError{Type: string(judge.Error), Message: why}}
		all.TestSuites = append(all.TestSuites, reporters.JUnitTestSuite{Name: "rollcall", Package: "rollcall", Tests: 1, Errors: 1, TestCases: []reporters.JUnitTestCase{test}})
		all.Tests, all.Errors = all.Tests+1, all.Errors+1
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, data), err
}

// incomplete says why the run does not succeed though no one case is to blame, or returns "".
func (r *Report) incomplete() string {
	switch {
	case r.Interrupted:
		return "The run was interrupted."
	case r.AllUnsupported():
		return "Every case that counts is unsupported, so nothing was judged."
	}
	return ""
}
