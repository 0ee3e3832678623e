package main

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

// module is the type-checked packages of one module.
type module struct {
	path     string
	packages map[string]*types.Package
}

func loadTypes(dir string, patterns ...string) ([]*packages.Package, error) {
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule}, patterns...)
	if err == nil && (packages.PrintErrors(loaded) > 0 || len(loaded) == 0) {
		err = fmt.Errorf("cannot load %s in %s", strings.Join(patterns, " "), dir)
	}
	return loaded, err
}

func loadModule(dir string) (*module, error) {
	loaded, err := loadTypes(dir, "./...")
	if err != nil {
		return nil, err
	}
	m := &module{path: loaded[0].Module.Path, packages: map[string]*types.Package{}}
	for _, pkg := range loaded {
		m.packages[pkg.PkgPath] = pkg.Types
	}
	return m, nil
}

// public says whether another module can name object.
func public(object types.Object) bool {
	return object.Exported() && object.Pkg().Name() != "main" && !slices.Contains(strings.Split(object.Pkg().Path(), "/"), "internal")
}

// merge moves every declaration into one package, under names such as Framework/judge.Verdict, and so uses up m.
// Only a public name gets the capital, which is what makes it exported.
//
// apidiff follows a type only within one package. Left to itself, it would refuse a type that
// has moved behind an alias, and would not look inside an internal type that the API exposes.
func (m *module) merge() *types.Package {
	api := types.NewPackage("api", "api")
	for path, pkg := range m.packages {
		for _, name := range pkg.Scope().Names() {
			object, name := pkg.Scope().Lookup(name), strings.TrimPrefix(path, m.path+"/")+"."+name
			if public(object) {
				name = strings.ToUpper(name[:1]) + name[1:]
			}
			switch object := object.(type) {
			case *types.TypeName:
				// Every use of the type points at this object, so it is renamed in place.
				*object = *types.NewTypeName(token.NoPos, api, name, object.Type())
				api.Scope().Insert(object)
			case *types.Func:
				api.Scope().Insert(types.NewFunc(token.NoPos, api, name, object.Signature()))
			case *types.Var:
				api.Scope().Insert(types.NewVar(token.NoPos, api, name, object.Type()))
			case *types.Const:
				api.Scope().Insert(types.NewConst(token.NoPos, api, name, object.Type(), object.Val()))
			}
		}
	}
	return api
}

// compare returns the changes from a listing to the module in dir.
func compare(listing []byte, dir string) (apidiff.Report, error) {
	before, err := readListing(listing, dir)
	if err != nil {
		return apidiff.Report{}, err
	}
	after, err := loadModule(dir)
	if err != nil {
		return apidiff.Report{}, err
	}
	return apidiff.Changes(before.merge(), after.merge()), nil
}

// incompatible returns those changes that can break a user's code.
func incompatible(listing []byte, dir string) (broken []string, err error) {
	report, err := compare(listing, dir)
	for _, change := range report.Changes {
		if !change.Compatible {
			broken = append(broken, change.Message)
		}
	}
	return broken, err
}

// record lists the API of the module in dir, and checks that the listing leaves nothing out.
func record(dir string) ([]byte, error) {
	m, err := loadModule(dir)
	if err != nil {
		return nil, err
	}
	listing, err := writeListing(m)
	if err != nil {
		return nil, err
	}
	report, err := compare(listing, dir)
	if err == nil && len(report.Changes) > 0 {
		err = fmt.Errorf("the listing differs from the code that it was made from:\n%s", report)
	}
	return listing, err
}
