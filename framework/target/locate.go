package target

import "slices"

// Locate gives a fault the file and line of a key, such as workload.paths.replicas, in the target that source names.
func (l Loader) Locate(source, key string, fault error) error {
	chain, err := l.chain(source)
	if err != nil {
		return err
	}
	return locate(chain, key, fault)
}

// locate shows a fault in the nearest file that the user can change.
func locate(chain []layer, key string, fault error) error {
	at := max(slices.IndexFunc(chain, func(file layer) bool { return file.path != "" && file.Has(key) }), 0)
	return chain[at].Errorf(key, "%w", fault)
}

// Inherits reports whether the target that source names has a key only from a built-in target.
func (l Loader) Inherits(source, key string) bool {
	chain, _ := l.chain(source)
	at := slices.IndexFunc(chain, func(file layer) bool { return file.Has(key) })
	return at >= 0 && chain[at].path == ""
}
