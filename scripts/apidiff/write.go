package main

import (
	"fmt"
	"go/format"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"
)

// marked qualifies a name by its whole import path, in a form that reference finds again.
func marked(pkg *types.Package) string { return "«" + pkg.Path() + "»" }

var (
	reference = regexp.MustCompile(`«(.*?)»\.(\w+)`)
	versioned = regexp.MustCompile(`/(v\d\w*)$`)
	// The compiler gives such names to the results of a function that ranges over an iterator.
	generated = regexp.MustCompile(`#rv\d+ `)
)

// writeListing returns a txtar archive with the module's path as its comment, and a Go file for each package.
// The files declare the public names, and every type of the module that those lead to.
func writeListing(m *module) ([]byte, error) {
	declared := map[string]map[string]string{}
	var add func(types.Object)
	add = func(object types.Object) {
		pkg := object.Pkg().Path()
		if declared[pkg] == nil {
			declared[pkg] = map[string]string{}
		}
		if declared[pkg][object.Name()] != "" {
			return
		}
		text := declaration(object)
		declared[pkg][object.Name()] = text
		for _, found := range reference.FindAllStringSubmatch(text, -1) {
			if own := m.packages[found[1]]; own != nil {
				add(own.Scope().Lookup(found[2]))
			}
		}
	}
	for _, pkg := range m.packages {
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); public(object) {
				add(object)
			}
		}
	}
	archive := &txtar.Archive{Comment: []byte(m.path)}
	for _, pkg := range slices.Sorted(maps.Keys(declared)) {
		source, err := file(m.packages[pkg], declared[pkg])
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", pkg, err)
		}
		archive.Files = append(archive.Files, txtar.File{Name: pkg, Data: source})
	}
	return txtar.Format(archive), nil
}

// file puts declarations in order of name, and turns their marks into imports.
func file(pkg *types.Package, declarations map[string]string) ([]byte, error) {
	var imports, body strings.Builder
	for _, name := range slices.Sorted(maps.Keys(declarations)) {
		body.WriteString(reference.ReplaceAllStringFunc(declarations[name], func(marked string) string {
			found := reference.FindStringSubmatch(marked)
			if found[1] == pkg.Path() {
				return found[2]
			}
			alias := strings.NewReplacer("-", "", ".", "").Replace(path.Base(versioned.ReplaceAllString(found[1], "$1")))
			fmt.Fprintf(&imports, "%s %q\n", alias, found[1]) // format drops the repeats
			return alias + "." + found[2]
		}) + "\n")
	}
	return format.Source(fmt.Appendf(nil, "package %s\nimport (\n%s)\n%s", pkg.Name(), &imports, &body))
}

func declaration(object types.Object) string {
	switch object := object.(type) {
	case *types.Const:
		kind := types.TypeString(object.Type(), marked)
		if strings.HasPrefix(kind, "untyped ") {
			kind = ""
		}
		return fmt.Sprintf("const %s %s = %s", object.Name(), kind, object.Val().ExactString())
	case *types.Func:
		return function(object)
	case *types.TypeName:
		if named, ok := object.Type().(*types.Named); ok && !object.IsAlias() {
			text := "type " + types.TypeString(named, marked) + " " + definition(named.Underlying())
			for method := range named.Methods() {
				if method.Exported() {
					text += "\n" + function(method)
				}
			}
			return text
		}
	}
	return types.ObjectString(object, marked)
}

func function(f *types.Func) string {
	receiver := ""
	if recv := f.Signature().Recv(); recv != nil {
		receiver = "(" + types.TypeString(recv.Type(), marked) + ") "
	}
	text := "func " + receiver + f.Name() + strings.TrimPrefix(types.TypeString(f.Signature(), marked), "func")
	if f.Signature().TypeParams() != nil {
		text += " {}" // go/types asks a generic function for a body
	}
	return generated.ReplaceAllString(text, "")
}

// definition leaves out a struct's private fields, except for whether they can be compared.
func definition(underlying types.Type) string {
	structure, ok := underlying.(*types.Struct)
	if !ok {
		return types.TypeString(underlying, marked)
	}
	var fields, private string
	for field := range structure.Fields() {
		switch {
		case field.Embedded():
			fields += types.TypeString(field.Type(), marked) + "\n"
		case field.Exported():
			fields += field.Name() + " " + types.TypeString(field.Type(), marked) + "\n"
		case !types.Comparable(field.Type()):
			private = "_ func() // private fields that cannot be compared\n"
		}
	}
	return "struct {\n" + fields + private + "}"
}
