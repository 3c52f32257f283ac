// Package schema holds the recipe's JSON Schema. It is not a stable API.
// `make docs` writes the file with internal/test/derive, which reads Go source and so cannot run in the CLI.
package schema

import _ "embed" // for the directive below

//go:embed recipe.schema.json
var text string

// JSON returns the schema, in draft-07.
func JSON() []byte { return []byte(text) }
