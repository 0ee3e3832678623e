package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rollcall/rollcall/internal/text/names"
)

const (
	// textWidth is how many characters a lane has, and maxTextLanes how many lanes a picture.
	textWidth    = 72
	maxTextLanes = 12

	textChartLegend = "Each picture has a line for each pod, with its revision, and time runs to the right. Long waits are drawn shorter. " +
		"`=` is Ready, `.` starting, `x` faulty or lost, `#` held or cordoned, and `~` ending."
)

// textLooks has the character that fills a span, by its look.
var textLooks = map[string]rune{
	"ready": '=', "starting": '.', "faulty": 'x', "held": '#', "ending": '~',
	"node": '=', "node lost": 'x', "node cordoned": '#', "client": '=', "client lost": 'x',
}

// text draws the chart for a font of fixed width, with what each mark stands for below it.
func (c *chart) text() []string {
	lanes := c.Lanes[max(len(c.Lanes)-maxTextLanes, 0):]
	nameWidth := 0
	for _, l := range lanes {
		nameWidth = max(nameWidth, utf8.RuneCountInString(l.Name))
	}
	row := func(name, drawing string) string {
		return strings.TrimRight(fmt.Sprintf("%-*s  %s", nameWidth, name, drawing), " ")
	}

	// Each deletion shows in its pod's lane already.
	marks := slices.DeleteFunc(slices.Clone(c.Marks), func(m mark) bool { return m.Look == "write" })
	lines := []string{row("", symbolsOf(marks))}
	for _, l := range lanes {
		lines = append(lines, row(l.Name, l.text()))
	}
	lines = append(lines, "")
	for _, m := range marks {
		firstSentence, _, _ := strings.Cut(strings.Join(strings.Fields(m.Text), " "), ". ")
		lines = append(lines, fmt.Sprintf("%2s %6s  %s", m.Symbol, m.At, firstSentence))
	}
	return lines
}

func columnAt(percent float64) int { return int(math.Round(percent / 100 * textWidth)) }

// symbolsOf puts each mark's symbol in its column, or just after the one before.
func symbolsOf(marks []mark) string {
	text := ""
	for _, m := range marks {
		gap := columnAt(m.Left) - utf8.RuneCountInString(text)
		if text != "" {
			gap = max(gap, 1)
		}
		text += strings.Repeat(" ", gap) + m.Symbol
	}
	return text
}

// text names the revision wherever it changes.
func (l *lane) text() string {
	cells := slices.Repeat([]rune{' '}, textWidth)
	for _, s := range l.Spans {
		for column := columnAt(s.Left); column < min(columnAt(s.Left+s.Width), textWidth); column++ {
			cells[column] = textLooks[s.Look]
		}
	}
	revision := ""
	for _, s := range l.Spans {
		if s.Revision != revision {
			revision = s.Revision
			label := []rune(names.Clip(strings.Join(strings.Fields(revision), " "), 12))
			copy(cells[min(columnAt(s.Left), textWidth-len(label)):], label)
		}
	}
	return string(cells)
}
