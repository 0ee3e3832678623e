package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// usage is what one command took.
type usage struct {
	seconds float64
	// verdicts holds when each was printed.
	verdicts []float64
	// allCPU includes the command's children.
	allCPU float64
	// These are its own, and need Linux. megabytes is the peak of its memory, and resident what it had when last sampled.
	cpu, megabytes, resident float64
}

var (
	verdictLine = regexp.MustCompile(`^\[\d+/\d+\] (pass|stuck|unsafe)`)
	peakMemory  = regexp.MustCompile(`VmHWM:\s*(\d+) kB\s*VmRSS:\s*(\d+)`)
)

// measure runs a command, which must succeed, and appends its output to a log.
func measure(name string, args ...string) usage { return measureCommand(exec.Command(name, args...)) }

func measureCommand(cmd *exec.Cmd) (u usage) {
	must(0, os.MkdirAll(out, 0o755))
	logFile := must(os.OpenFile(out+"/bench.log", os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644))
	defer logFile.Close()
	cmd.Stderr = logFile
	lines, began := bufio.NewScanner(must(cmd.StdoutPipe())), time.Now()
	must(0, cmd.Start())
	ended := make(chan []float64)
	go func() {
		var verdicts []float64
		for lines.Scan() {
			if fmt.Fprintf(logFile, "%6.1fs %s\n", time.Since(began).Seconds(), lines.Text()); verdictLine.Match(lines.Bytes()) {
				verdicts = append(verdicts, time.Since(began).Seconds())
			}
		}
		ended <- verdicts
	}()
	for running := true; running; {
		select {
		case u.verdicts = <-ended:
			running = false
		case <-time.After(200 * time.Millisecond):
		}
		u.sample(cmd.Process.Pid)
	}
	if err := cmd.Wait(); err != nil {
		log.Panicf("%s: %v; see %s", cmd, err, logFile.Name())
	}
	u.seconds, u.allCPU = time.Since(began).Seconds(), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	return u
}

func (u *usage) sample(pid int) {
	const ticksPerSecond = 100
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := strings.Fields(string(stat)); len(fields) > 14 {
		u.cpu = (must(strconv.ParseFloat(fields[13], 64)) + must(strconv.ParseFloat(fields[14], 64))) / ticksPerSecond
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if match := peakMemory.FindSubmatch(status); match != nil {
		u.megabytes = must(strconv.ParseFloat(string(match[1]), 64)) / 1024
		u.resident = must(strconv.ParseFloat(string(match[2]), 64)) / 1024
	}
}
