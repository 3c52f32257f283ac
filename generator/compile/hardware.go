package compile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/fleet"
	"github.com/seatrial/seatrial/internal/recipe"
	"github.com/seatrial/seatrial/platforms/fragment"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// Basis says how a hardware fact was settled.
type Basis string

// A flag beats the recipe, which beats detection.
const (
	ByFlag     Basis = "flag"
	ByRecipe   Basis = "recipe"
	ByNodes    Basis = "detected"
	Assumption Basis = "assumed"
)

func (b Basis) isSet() bool { return b == ByFlag || b == ByRecipe }

func basisOf(flag, written, detected string) Basis {
	switch {
	case flag != "":
		return ByFlag
	case written != "":
		return ByRecipe
	case detected != "":
		return ByNodes
	}
	return ""
}

func (c *compiler) resolveHardware() {
	targeted := fleet.Targeted(c.options.Nodes, c.target())
	if len(targeted) > 0 {
		c.detected = fleet.Detect(targeted)
	}
	knownGPU := ""
	if slices.Contains(gpus.Types(), c.detected.GPU) {
		knownGPU = c.detected.GPU
	}
	c.platformBasis = basisOf(c.options.Platform, string(c.spec.Platform), c.detected.Platform)
	c.gpuBasis = basisOf(c.options.GPU, string(c.gpu), knownGPU)
	if err := c.options.override(&c.spec.Platform, &c.gpu); err != nil {
		c.messages.Errorf(c.specNode, "%v", err)
	}
	if c.gpuBasis == ByNodes {
		c.gpu = gpus.Type(knownGPU)
	}
	c.forms = formsOf(targeted, c.gpu)
	switch c.platformBasis {
	case "":
		c.spec.Platform, c.platformBasis = recipe.OnPrem, Assumption
		c.messages.Noticef(c.specNode, "no platform is set, so %s is assumed; set spec.platform or pass --platform", recipe.OnPrem)
	case ByNodes:
		c.spec.Platform = recipe.Platform(c.detected.Platform)
		if c.detected.Metal3 && c.spec.Platform == recipe.OnPrem {
			c.messages.Noticef(c.specNode, "Metal3 nodes count as %s; --platform mistral selects that site's pinned adapters instead", recipe.OnPrem)
		}
	case ByFlag, ByRecipe, Assumption:
	}
	covers := func(f fragment.Fragment) bool {
		return f.When.Platform.Names(c.spec.Platform) && f.When.GPU.Allows(c.gpu)
	}
	if c.gpu != "" && c.spec.Platform != recipe.OnPrem && !slices.ContainsFunc(c.library.Fragments, covers) {
		c.messages.Noticef(c.specNode.At("platform"), "no network settings for %s on %s are built in; give its NICs, tolerations and environment under spec.defaults", c.gpu, c.spec.Platform)
	}
	forFabric := func(f fragment.Fragment) bool {
		return f.When.Platform.Allows(c.spec.Platform) && f.When.GPU.Allows(c.gpu) && !f.When.Fabric.Empty() && f.When.Fabric.Allows(c.spec.Fabric)
	}
	if c.gpu != "" && c.spec.Fabric != "" && !slices.ContainsFunc(c.library.Fragments, forFabric) {
		c.messages.Noticef(c.specNode.At("fabric"), "%s chooses no settings for %s on %s; `seatrial plan --full` shows the NICs and environment that apply, and spec.defaults changes them",
			c.spec.Fabric, c.gpu, c.spec.Platform)
	}
}

// missingGPU words the error for checks that hold GPUs of no known type.
func (c *compiler) missingGPU() string {
	choices := "set spec.gpu or pass --gpu, one of " + strings.Join(gpus.Types(), ", ")
	switch {
	case c.options.Nodes == nil:
		return "the checks need to know the GPU type; " + choices + "; or detect it with --nodes or --live"
	case c.detected.Platform == "":
		return "the GPU type cannot be detected, because the target matches none of the nodes given; correct spec.target, or " + choices
	case c.detected.GPU == "":
		return "no label on the nodes names their GPU; install GPU Feature Discovery, or " + choices
	}
	return fmt.Sprintf("most of the nodes have the GPU %q, for which nothing is built in; to borrow the settings of another, %s", c.detected.GPU, choices)
}
