package driver

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

func TestTheQuotedLinesAreThoseThatExplain(t *testing.T) {
	const (
		start    = `level=info msg="starting workers"`
		noticed  = `level=info msg=sync key=case-1/web`
		general  = `E0102 10:00:00.1 reflector.go:1] secrets is off limits`
		other    = `level=error msg="bad version" key=case-12/web`
		first    = `{"ts":"10:00:01","level":"error","msg":"no licence","namespace":"case-1","id":"3f2a-11"}`
		retry    = `{"ts":"10:00:02","level":"error","msg":"no licence","namespace":"case-1","id":"9bc0-d4"}`
		trailing = "\n"
	)
	for _, row := range []struct{ log, want []string }{
		{[]string{start, first, other, retry, noticed, general}, []string{retry}},
		{[]string{start, general, noticed}, []string{general}},
		{[]string{noticed, start}, []string{noticed}},
		{[]string{start}, []string{start}},
		{nil, nil},
	} {
		NewWithT(t).Expect(logLines(strings.Join(row.log, "\n")+trailing, "case-1")).To(Equal(row.want))
	}
}

func TestAStatusIsQuotedWithItsMessagesFirst(t *testing.T) {
	status := map[string]any{"phase": "Degraded", "conditions": []any{
		map[string]any{"type": "Available", "status": "False"}, map[string]any{"type": "Valid", "status": "False", "reason": "BadSpec", "message": "no\nlicence"},
	}}
	NewWithT(t).Expect(quote("It says", statusLines(map[string]any{"status": status}))).To(
		Equal("\nIt says:\n  status.phase: Degraded\n  Valid=False (BadSpec): no licence\n  Available=False"))
}

func TestAQuotedLogLineKeepsItsErrorAndNotItsStack(t *testing.T) {
	const line = `{"level":"error","error":"no \"image\"","stacktrace":"main.run\n\t\"main.go\":3"}`
	NewWithT(t).Expect(logLines(line, "ns")).To(ConsistOf(`{"level":"error","error":"no \"image\""}`))
}
