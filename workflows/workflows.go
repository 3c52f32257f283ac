// Package workflows holds the ready recipes, from which `seatrial init` starts. It is not a stable API.
package workflows

import "embed"

// NVL72 holds nvl72-PURPOSE.yaml for each purpose.
//
//go:embed nvl72-*.yaml
var NVL72 embed.FS
