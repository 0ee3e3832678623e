package appclient

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/rollcall/rollcall/framework/timeline"
)

// logLine is a line of write.sh, behind the container runtime's timestamp.
var logLine = regexp.MustCompile(`^(\S+) (begin|end) (\d+)(?: (\d+) (.*))?$`)

// timedOut is the exit code of a command that timeout has killed.
const timedOut = "137"

// logParser turns the client's log into operations. It can be given the same log again, and goes on where it left off.
type logParser struct {
	observe Observer
	// done is the last record to have been reported, and began when the next one's write did.
	done  int
	began time.Time
}

// parse returns an error if a write is missing, since that may have been an acknowledged one. A log that breaks off is none.
func (p *logParser) parse(log io.Reader) error {
	for lines := bufio.NewScanner(log); lines.Scan(); {
		fields := logLine.FindStringSubmatch(lines.Text())
		if fields == nil {
			continue
		}
		at, err := time.Parse(time.RFC3339Nano, fields[1])
		record, _ := strconv.Atoi(fields[3])
		switch code := fields[4]; {
		case err != nil || record <= p.done:
		case record > p.done+1:
			return fmt.Errorf("its log goes from record %d to %d", p.done, record)
		case fields[2] == "begin":
			p.began = at
		case code != "":
			p.done = record
			p.observe(operationOf(record, code, fields[5]), p.began, at)
		}
	}
	return nil
}

func operationOf(record int, exitCode, output string) timeline.Operation {
	switch exitCode {
	case "0":
		return timeline.Operation{Record: record, Result: timeline.Acknowledged}
	case timedOut:
		return timeline.Operation{Record: record, Result: timeline.Unknown}
	}
	return timeline.Operation{Record: record, Result: timeline.Refused, Message: output}
}
