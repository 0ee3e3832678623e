package tap

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// call is what a request's method and URL say.
type call struct {
	// resource has its subresource, as in "pods/status". It is empty for a path that names none, such as /version.
	verb, resource, namespace, name string
	writes                          bool
}

var writeVerbs = map[string]string{http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete"}

func parse(r *http.Request) (c call) {
	parts := strings.Split(strings.Trim(r.URL.Path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		parts = parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		parts = parts[3:]
	default:
		return c
	}
	if len(parts) > 2 && parts[0] == "namespaces" {
		c.namespace, parts = parts[1], parts[2:]
	}
	if c.resource = parts[0]; len(parts) > 1 {
		c.name = parts[1]
	}
	if len(parts) > 2 {
		c.resource += "/" + parts[2]
	}
	query := r.URL.Query()
	watches, _ := strconv.ParseBool(query.Get("watch"))
	switch c.verb = writeVerbs[r.Method]; {
	case c.verb == "delete" && c.name == "":
		c.verb, c.writes = "deletecollection", !query.Has("dryRun")
	case c.verb != "":
		c.writes = !query.Has("dryRun")
	case watches:
		c.verb = "watch"
	case c.name == "":
		c.verb = "list"
	}
	return c
}

// decode reads the part of an object that into has fields for, from JSON or protobuf. What it cannot read stays empty:
// it is for the API server to refuse that.
func decode(data []byte, into interface{ Unmarshal([]byte) error }) {
	envelope, isProtobuf := bytes.CutPrefix(data, []byte("k8s\x00"))
	if !isProtobuf {
		_ = json.Unmarshal(data, into)
		return
	}
	var object runtime.Unknown
	if object.Unmarshal(envelope) == nil {
		_ = into.Unmarshal(object.Raw)
	}
}
