// Package evidence writes the folder of a case that package driver has run.
package evidence

import (
	"github.com/rollcall/rollcall/framework/driver"
	"github.com/rollcall/rollcall/framework/report"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/evidence"
	"github.com/rollcall/rollcall/internal/lab/drive"
)

// WriteTimeline saves a case's timeline in dir.
func WriteTimeline(dir string, t *timeline.Timeline) error { return evidence.WriteTimeline(dir, t) }

// WriteFailure adds all that someone needs to debug a failure, or to report it upstream.
func WriteFailure(dir string, record driver.Record, result report.Result, log []byte) error {
	return evidence.WriteFailure(dir, drive.Record{Timeline: record.Timeline, Workload: record.Workload, Objects: record.Objects}, result, log)
}
