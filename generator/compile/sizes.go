package compile

import "github.com/seatrial/seatrial/internal/plan"

// MaxRecipeTaskBytes bounds all tasks together. A Workflow stores its templates twice, uncompressed, within 1 MiB.
const MaxRecipeTaskBytes = 320 << 10

func (c *compiler) enforceTaskSizes(result *Result, steps []step) {
	const outlineCopies = 5 // start, discover, capture, verdict and the teardown entrypoint
	sizeOf := func(task plan.Task) int {
		literal, err := plan.Literal(task)
		if err != nil {
			c.messages.Errorf(c.specNode, "%v", err)
		}
		return len(literal)
	}

	outline := sizeOf(result.FrameTask(plan.RoleStart))
	if outline > plan.MaxTaskBytes {
		c.messages.Errorf(c.specNode.At("target"), "the target and the list of checks take %d KiB, above the limit of %d KiB; select nodes by label rather than by name", outline>>10, plan.MaxTaskBytes>>10)
	}
	total := outline + (outlineCopies-1)*sizeOf(result.FrameTask(plan.RoleVerdict))
	for _, s := range steps {
		size := sizeOf(result.StepTask(plan.RoleTeardown, s.Step))
		if size > plan.MaxTaskBytes {
			c.messages.Errorf(s.at, "the settings of %s take %d KiB, above the limit of %d KiB; move long scripts into the image or a ConfigMap", s.Name, size>>10, plan.MaxTaskBytes>>10)
		}
		total += size
	}
	if total > MaxRecipeTaskBytes && c.messages.Count() == 0 {
		c.messages.Errorf(c.specNode, "the settings of all steps take %d KiB, above the limit of %d KiB that keeps a Workflow storable; split the recipe, select nodes by label, or move long scripts into a ConfigMap", total>>10, MaxRecipeTaskBytes>>10)
	}
}
