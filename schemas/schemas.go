// Package schemas holds the JSON Schemas of target and scenario files, for editors. `make generate` writes them.
package schemas

import "embed"

// Files holds target.json and scenario.json.
//
//go:embed *.json
var Files embed.FS
