package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// source is the package under test.
type source struct {
	dir      string
	fset     *token.FileSet
	files    []*ast.File
	contents map[string]string
	importer types.Importer
	types    *types.Package
	info     types.Info
}

func load(dir string) (*source, error) {
	list := exec.Command("go", "list", "-export", "-deps", "-json=ImportPath,Export,Dir,GoFiles", ".")
	list.Dir, list.Stderr = dir, os.Stderr
	output, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", dir, err)
	}
	// The package itself comes after its dependencies.
	var listed struct {
		ImportPath, Export, Dir string
		GoFiles                 []string
	}
	exports := map[string]string{}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		if err := decoder.Decode(&listed); err != nil {
			return nil, err
		}
		exports[listed.ImportPath] = listed.Export
	}
	p := &source{dir: listed.Dir, fset: token.NewFileSet(), contents: map[string]string{}, info: types.Info{Uses: map[*ast.Ident]types.Object{}}}
	p.importer = importer.ForCompiler(p.fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, name := range listed.GoFiles {
		path := filepath.Join(p.dir, name)
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		file, err := parser.ParseFile(p.fset, path, content, 0)
		if err != nil {
			return nil, err
		}
		p.files, p.contents[path] = append(p.files, file), string(content)
	}
	p.types, err = (&types.Config{Importer: p.importer}).Check(listed.ImportPath, p.fset, p.files, &p.info)
	return p, err
}

func (p *source) path(node ast.Node) string { return p.fset.Position(node.Pos()).Filename }

func (p *source) between(from, to token.Pos) string {
	file := p.fset.File(from)
	return p.contents[file.Name()][file.Offset(from):file.Offset(to)]
}

func (p *source) text(node ast.Node) string { return p.between(node.Pos(), node.End()) }

func (p *source) describe(m mutant) string {
	at := p.fset.Position(m.node.Pos())
	brief := func(text string) string { return fmt.Sprintf("%.120s", strings.Join(strings.Fields(text), " ")) }
	if m.text == "" {
		return fmt.Sprintf("%s:%d:%d: without `%s`", filepath.Base(at.Filename), at.Line, at.Column, brief(p.text(m.node)))
	}
	return fmt.Sprintf("%s:%d:%d: `%s` for `%s`", filepath.Base(at.Filename), at.Line, at.Column, brief(m.text), brief(p.text(m.node)))
}
