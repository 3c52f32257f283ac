package convert

import (
	"maps"
	"slices"

	"github.com/seatrial/seatrial/internal/yamltree"
)

var optionNames = []string{
	"dcgmHost", "enableCheckpoint", "enableMNNVL", "env", "exitDurationMins", "gemmFloorTFLOPS", "gpusPerNode", "image",
	"imagePullSecrets", "maxBytes", "maxConcurrent", "maxRestarts", "maxSteps", "measurementTimeout", "minGroupSize",
	"mlnxPerNode", "networkAttachments", "nicResourceName", "nodesPerJob", "numCycles", "numIterations", "placement", "rdmaDeviceAccess",
	"repeatCount", "resources", "saveInterval", "saveRetainInterval", "saveTopK", "sourceRepo", "startupStallTimeoutSeconds",
	"storageClassName", "storageSize", "testScale", "thresholds", "timeoutPerJob", "workloadMetadata",
}

func (c *converter) certification(spec *yamltree.Node) {
	shared := spec.Without("target", "categories", "gangScheduler")
	tolerations, used := c.creTarget(spec.Get("target")), map[*yamltree.Node]bool{}
	items := read[[]struct {
		Domain  string         `json:"domain"`
		Variant string         `json:"variant"`
		Options *yamltree.Node `json:"options"`
	}](c, spec.Get("categories"))
	if len(items) == 0 {
		c.messages.Errorf(spec.At("categories"), "a Certification needs at least one item under categories")
	}
	for i, item := range items {
		at, name := spec.Get("categories").Item(i), item.Domain+"/"+item.Variant
		fill := categories[name]
		if fill == nil {
			c.unknown(at, "category", name, slices.Sorted(maps.Keys(categories)))
			continue
		}
		k := &category{converter: c, check: check{At: at, Use: item.Variant}, own: item.Options, shared: shared, used: used}
		k.Tolerations = tolerations
		if tolerations == nil && item.Domain != "training" {
			k.Tolerations = tolerateAll(at)
		}
		k.common(spec.Get("gangScheduler"))
		fill(k)
		k.add()
		c.noteUnused(item.Options, used, "this has no effect on "+name+", and is left out")
	}
	c.noteUnused(shared, used, "no category uses this value, so it is left out")
	if thresholds := shared.Get("thresholds"); used[thresholds] {
		c.refuseUnmeasured(thresholds, used)
	}
}

// refuseUnmeasured keeps a run from being green without meeting a threshold, unless that may be for a category that was left out.
func (c *converter) refuseUnmeasured(thresholds *yamltree.Node, used map[*yamltree.Node]bool) {
	for _, field := range thresholds.Entries() {
		if !used[field.Value] && c.threshold(field) != nil && len(c.leftOut) == 0 {
			c.messages.KeyErrorf(field, "no category that this reaches measures %s; remove it, or add one that does", field.Key)
		}
	}
}

func (c *converter) noteUnused(options *yamltree.Node, used map[*yamltree.Node]bool, notice string) {
	read[map[string]*yamltree.Node](c, options)
	for _, field := range options.Entries() {
		if !slices.Contains(optionNames, field.Key) {
			c.messages.KeyErrorf(field, "%s", yamltree.Unknown("option", field.Key, optionNames))
		} else if !used[field.Value] {
			c.note(given(field.Value), "%s", notice)
		}
	}
}
