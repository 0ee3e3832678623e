package driver

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/rollcall/rollcall/internal/text/names"
	"github.com/rollcall/rollcall/internal/workload/fieldpath"
)

const (
	quotedLines = 4
	quotedWidth = 600
)

// quoteController quotes, on lines of its own, what the controller has said about a workload that it does not act on.
func (s *Session) quoteController(ctx context.Context) string {
	var text string
	for _, object := range s.recorder.Objects() {
		workload, is := object.(*unstructured.Unstructured)
		if is && s.workload.HasPart(nameOf(workload)) {
			text += quote("Its status says", statusLines(workload.Object))
		}
	}
	if s.log == nil {
		if c := s.workload.Target.Controller; c != nil && !c.Runs() {
			text += "\nThe target starts no program. Give its controller a command, a module, an image or a chart."
		}
		return text
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	logged, err := s.log(ctx)
	if err != nil {
		return fmt.Sprintf("%s\nThe controller's log could not be read: %v", text, err)
	}
	if lines := logLines(string(logged), s.namespace); len(lines) > 0 {
		return text + quote("The controller logged", lines)
	}
	return text + "\nThe controller logged nothing meanwhile. " +
		"See that it watches every namespace, and that the sample has any label or class that it selects by."
}

func quote(heading string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	text := "\n" + heading + ":"
	for _, line := range lines[:min(len(lines), quotedLines)] {
		text += "\n  " + names.Clip(strings.Join(strings.Fields(line), " "), quotedWidth)
	}
	return text
}

// statusLines returns the parts of a status that are meant for people. Those that explain themselves come first.
func statusLines(object map[string]any) (lines []string) {
	var bare []string
	paths := []fieldpath.Path{"status.phase", "status.state", "status.reason", "status.message", "status.error"}
	for _, path := range paths {
		if text, _ := path.Get(object).(string); text != "" {
			lines = append(lines, fmt.Sprintf("%s: %s", path, text))
		}
	}
	conditions, _ := fieldpath.Path("status.conditions").Get(object).([]any)
	for _, item := range conditions {
		condition, _ := item.(map[string]any)
		line := fmt.Sprintf("%v=%v", condition["type"], condition["status"])
		if reason, _ := condition["reason"].(string); reason != "" {
			line += " (" + reason + ")"
		}
		if message, _ := condition["message"].(string); message != "" {
			lines = append(lines, line+": "+message)
		} else {
			bare = append(bare, line)
		}
	}
	return append(lines, bare...)
}

var (
	// warningLine matches klog's letter for a level, and the words of the other loggers.
	warningLine = regexp.MustCompile(`^[EWF]\d{4} |` +
		`(?i:\b(err|error|warn|warning|failed|invalid|forbidden|cannot|unable|ignoring|skipping)\b)`)
	// stackTrace is the field of a JSON log line that would crowd its error out of a quotation.
	stackTrace = regexp.MustCompile(`,"(stacktrace|errorVerbose)":"(\\.|[^"\\])*"`)
	numbers    = regexp.MustCompile(`[0-9a-f-]*\d[0-9a-f-]*`)
)

// logLines picks the lines that best explain why nothing happens in a namespace, the latest first. Retries count once.
func logLines(log, namespace string) []string {
	log = stackTrace.ReplaceAllString(log, "")
	lines := slices.DeleteFunc(strings.Split(log, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	slices.Reverse(lines)
	isAboutCase := regexp.MustCompile(regexp.QuoteMeta(namespace) + `\b`).MatchString
	preferences := []func(string) bool{
		func(line string) bool { return isAboutCase(line) && warningLine.MatchString(line) },
		warningLine.MatchString,
		isAboutCase,
		func(string) bool { return true },
	}
	for _, wanted := range preferences {
		if picked := distinctLines(lines, wanted); len(picked) > 0 {
			return picked
		}
	}
	return nil
}

// distinctLines returns the first few wanted lines that differ in more than their numbers.
func distinctLines(lines []string, wanted func(string) bool) (picked []string) {
	seen := map[string]bool{}
	for _, line := range lines {
		if len(picked) == quotedLines {
			break
		}
		if !wanted(line) {
			continue
		}
		if key := numbers.ReplaceAllString(line, ""); !seen[key] {
			seen[key] = true
			picked = append(picked, line)
		}
	}
	return picked
}
