package main

import (
	"os"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
)

const (
	box      = "type Box struct{ Size int }\nfunc (Box) Open() {}\n"
	rest     = "type Opener interface{ Open() }\nfunc New() Box { return Box{} }\ntype Path = inner.Path\n"
	alias    = "type Box = inner.Box\n"
	pathType = "type Path string\nfunc (Path) Get() {}\n"
	hidden   = "type Hidden int\n"
)

// checkout writes a module with one public package, and an internal one that it imports.
func checkout(t *testing.T, public, internal string) string {
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(os.CopyFS(dir, fstest.MapFS{
		"go.mod":                  {Data: []byte("module example.com/m\ngo 1.24\n")},
		"outer/outer.go":          {Data: []byte("package outer\nimport \"example.com/m/internal/inner\"\n" + public)},
		"internal/inner/inner.go": {Data: []byte("package inner\n" + internal)},
	})).To(Succeed())
	return dir
}

func TestOnlyChangesThatBreakAUserAreListed(t *testing.T) {
	released, err := record(checkout(t, box+rest, pathType+hidden))
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	for name, test := range map[string]struct{ public, internal, want string }{
		"a name is added, and an internal one removed": {box + rest + "func More() {}", pathType, ""},
		"a type moves behind an alias":                 {alias + rest, pathType + box, ""},

		"a name is removed":                    {box + "type Opener interface{ Open() }\ntype Path = inner.Path", pathType, "Outer.New: removed"},
		"a type moves and loses a field":       {alias + rest, pathType + "type Box struct{}\nfunc (Box) Open() {}", "Outer.Box.Size: removed"},
		"a type moves and is not comparable":   {alias + rest, pathType + "type Box struct{ Size int; parts []int }\nfunc (Box) Open() {}", "old is comparable, new is not"},
		"an aliased internal type is narrowed": {box + rest, "type Path string", "internal/inner.Path.Get: removed"},
		"an interface gains a method":          {box + "type Opener interface{ Open(); Close() }\nfunc (Box) Close() {}\nfunc New() Box { return Box{} }\ntype Path = inner.Path", pathType, "Outer.Opener.Close: added"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := BeEmpty()
			if test.want != "" {
				want = ConsistOf(ContainSubstring(test.want))
			}
			NewWithT(t).Expect(incompatible(released, checkout(t, test.public, test.internal))).To(want)
		})
	}
}

func TestTheListingHoldsWhatAUserCanReachAndNoMore(t *testing.T) {
	g := NewWithT(t)
	listing, err := record(checkout(t, `const Size, Name = 3, inner.Path("a")
var Default Shelf
type Shelf struct { base; Path inner.Path; secret []inner.Hidden }
type base struct{ Depth int }
func (*base) Clear() {}
func (Shelf) sweep() {}
func First[T any](all ...T) T { return all[0] }`, pathType+hidden))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(string(listing)).To(And(
		ContainSubstring("func (*base) Clear()"), ContainSubstring("func (Path) Get()"), ContainSubstring(`const Name inner.Path = "a"`),
		Not(MatchRegexp("secret|Hidden|sweep"))))
}
