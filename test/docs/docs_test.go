// Package docs holds the docs to the code.
package docs

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// root is absolute, since a test here changes its folder.
var root, _ = filepath.Abs("../..")

// files returns the text of the project's files that have an extension, by their paths.
func files(g Gomega, extension string) map[string]string {
	texts := map[string]string{}
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "_artifacts", "testdata"}, entry.Name()):
			return fs.SkipDir
		case filepath.Ext(path) != extension:
			return nil
		}
		text, err := os.ReadFile(filepath.Join(root, path))
		texts[path] = string(text)
		return err
	})
	g.Expect(err).NotTo(HaveOccurred())
	return texts
}

func TestEveryGoExampleIsQuotedFromCodeThatCompiles(t *testing.T) {
	g := NewWithT(t)
	withoutLayout := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	source := withoutLayout(strings.Join(slices.Collect(maps.Values(files(g, ".go"))), "\n"))
	example := regexp.MustCompile("(?s)```go\n(.*?)```")
	examples := 0
	for path, page := range files(g, ".md") {
		for _, match := range example.FindAllStringSubmatch(page, -1) {
			examples++
			if !strings.Contains(source, withoutLayout(match[1])) {
				t.Errorf("%s has an example that no Go file has. Quote real code, or add it to test/docs:\n%s", path, match[1])
			}
		}
	}
	g.Expect(examples).NotTo(BeZero())
}

func TestEveryLinkWithinTheProjectLeadsSomewhere(t *testing.T) {
	pages := files(NewWithT(t), ".md")
	link := regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)\s]*))?\)`)
	for path, page := range pages {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			file, anchor := path, match[2]
			if match[1] != "" {
				file = filepath.Join(filepath.Dir(path), match[1])
			}
			_, err := os.Stat(filepath.Join(root, file))
			if err != nil || anchor != "" && !slices.Contains(anchors(pages[file]), anchor) {
				t.Errorf("%s has a link that leads nowhere: %s", path, match[0])
			}
		}
	}
}

// anchors returns those that GitHub gives a page's headings.
func anchors(page string) (all []string) {
	heading, dropped := regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^\pL\pN _-]`)
	address := regexp.MustCompile(`\]\([^)]*\)`)
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		text := strings.ToLower(address.ReplaceAllString(match[1], ""))
		all = append(all, strings.ReplaceAll(dropped.ReplaceAllString(text, ""), " ", "-"))
	}
	return all
}

func TestTheReadmeHasTheFoundingTableOfTheReport(t *testing.T) {
	g := NewWithT(t)
	pages := files(g, ".md")
	table := regexp.MustCompile(`(?m)(^\|.*\n)+`).FindString(pages["REPORT.md"])
	g.Expect(table).To(ContainSubstring("Bad image"))
	g.Expect(pages["README.md"]).To(ContainSubstring(table))
}
