package install

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/rollcall/rollcall/enforcer"
	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/internal/yamlfile"
)

func (i *Installation) loadManifests(ctx context.Context) (all []*unstructured.Unstructured, err error) {
	if i.spec.Builtin != "" {
		if all, err = parseManifests("the enforcer's manifests", enforcer.Manifests()); err != nil {
			return nil, err
		}
	}
	for _, manifest := range i.spec.Manifests {
		var objects []*unstructured.Unstructured
		if module, path := i.spec.InModule(manifest); module != "" {
			objects, err = i.moduleManifests(ctx, module, path)
		} else {
			objects, err = readManifests(path)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return slices.DeleteFunc(all, func(object *unstructured.Unstructured) bool {
		return slices.Contains(i.spec.Skip.Kinds, object.GetKind())
	}), nil
}

// moduleManifests caches what it reads, since rendering a large kustomization takes seconds.
func (i *Installation) moduleManifests(ctx context.Context, module, path string) ([]*unstructured.Unstructured, error) {
	rendered, err := i.cache.Derived(ctx, "manifests-"+module+path, func() ([]byte, error) {
		root, err := i.cache.Module(ctx, module)
		if err != nil {
			return nil, err
		}
		objects, err := readManifests(filepath.Join(root, path))
		list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}}
		for _, object := range objects {
			list.Items = append(list.Items, *object)
		}
		if err != nil {
			return nil, err
		}
		return list.MarshalJSON()
	})
	list := &unstructured.UnstructuredList{}
	if err == nil {
		err = list.UnmarshalJSON(rendered)
	}
	objects := make([]*unstructured.Unstructured, len(list.Items))
	for i := range list.Items {
		objects[i] = &list.Items[i]
	}
	return objects, err
}

// readManifests reads a file, a kustomization, or the files of a folder.
func readManifests(path string) ([]*unstructured.Unstructured, error) {
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path)) {
		return kustomize(filepath.Dir(path))
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		return parseManifests(path, content)
	}
	if slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return slices.Contains(konfig.RecognizedKustomizationFileNames(), entry.Name())
	}) {
		return kustomize(path)
	}
	var all []*unstructured.Unstructured
	for _, entry := range entries {
		if entry.IsDir() || target.LooksLikeFile(entry.Name()) {
			objects, err := readManifests(filepath.Join(path, entry.Name()))
			if err != nil {
				return nil, err
			}
			all = append(all, objects...)
		}
	}
	return all, nil
}

func parseManifests(name string, content []byte) ([]*unstructured.Unstructured, error) {
	documents, err := yamlfile.Read(name, bytes.NewReader(content))
	if err == nil {
		documents, err = yamlfile.Objects(documents)
	}
	if err != nil {
		return nil, err
	}
	objects := make([]*unstructured.Unstructured, len(documents))
	for i, document := range documents {
		objects[i] = &unstructured.Unstructured{}
		if err := document.Without("status").Decode(&objects[i].Object); err != nil {
			return nil, err
		}
		// A manifest saved from a cluster has these, and the server refuses them in a new object.
		objects[i].SetResourceVersion("")
		objects[i].SetUID("")
		objects[i].SetManagedFields(nil)
	}
	return objects, nil
}

// kustomizing serialises kustomize, which keeps its schemas in globals.
var kustomizing sync.Mutex

func kustomize(dir string) ([]*unstructured.Unstructured, error) {
	kustomizing.Lock()
	defer kustomizing.Unlock()
	rendered, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return nil, fmt.Errorf("rendering the kustomization in %s: %w", dir, err)
	}
	var objects []*unstructured.Unstructured
	for _, resource := range rendered.Resources() {
		data, err := resource.MarshalJSON()
		object := &unstructured.Unstructured{}
		if err == nil {
			err = object.UnmarshalJSON(data)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", dir, resource.CurId(), err)
		}
		objects = append(objects, object)
	}
	return objects, nil
}
