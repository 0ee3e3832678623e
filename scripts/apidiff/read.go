package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"

	"golang.org/x/tools/txtar"
)

// reader type-checks the files of a listing, each when it is first imported.
type reader struct {
	positions *token.FileSet
	files     map[string]*ast.File
	checked   map[string]*types.Package
}

func (r *reader) Import(path string) (pkg *types.Package, err error) {
	if r.checked[path] == nil {
		r.checked[path], err = (&types.Config{Importer: r, IgnoreFuncBodies: true}).Check(path, r.positions, []*ast.File{r.files[path]}, nil)
	}
	return r.checked[path], err
}

// readListing is the reverse of writeListing. Other modules' packages are those that the module in dir requires.
func readListing(listing []byte, dir string) (m *module, err error) {
	archive := txtar.Parse(listing)
	r := &reader{token.NewFileSet(), map[string]*ast.File{}, map[string]*types.Package{}}
	for _, file := range archive.Files {
		if r.files[file.Name], err = parser.ParseFile(r.positions, file.Name, file.Data, parser.SkipObjectResolution); err != nil {
			return nil, err
		}
	}
	foreign := []string{"unsafe"} // with no pattern at all, dir itself would be loaded
	for _, file := range r.files {
		for _, spec := range file.Imports {
			if path := strings.Trim(spec.Path.Value, `"`); r.files[path] == nil {
				foreign = append(foreign, path)
			}
		}
	}
	loaded, err := loadTypes(dir, foreign...)
	if err != nil {
		return nil, err
	}
	for _, pkg := range loaded {
		r.checked[pkg.PkgPath] = pkg.Types
	}
	m = &module{path: strings.TrimSpace(string(archive.Comment)), packages: map[string]*types.Package{}}
	for path := range r.files {
		if m.packages[path], err = r.Import(path); err != nil {
			return nil, err
		}
	}
	return m, nil
}
