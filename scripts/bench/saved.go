package main

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/rollcall/rollcall/framework/report"
)

// saved times `rollcall report` and `rollcall judge` on one target's results, and on all of the default matrix.
func saved() {
	wholeMatrix()
	whole := reportIn(out + "/whole")
	small := must(whole.Only("statefulset-recreate"))
	for _, part := range []*report.Report{small, whole} {
		file := filepath.Join(out, "whole", "part.json")
		must(0, os.WriteFile(file, must(json.Marshal(part)), 0o644))
		must(0, os.RemoveAll(out+"/rendered"))
		show("seconds to copy and render a report", measure("bin/rollcall", "report", file, "--out", out+"/rendered").seconds, "%d cases.", len(part.Results))
		// Exit 1 says that some timelines fail, as those of the known gaps do.
		judging := measure("sh", "-c", `bin/rollcall judge "$0"; test $? -le 1`, out+"/rendered")
		show("seconds to judge their timelines again", judging.seconds, "")
	}
}
