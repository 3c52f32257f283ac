# The GPUs that Seatrial knows. A product name is matched against the rows in order, and the first that fits wins.
#   type:       what a recipe calls it
#   form:       sxm, pcie or nvl, where a type comes in several
#   names:      any one must occur in the product name, as whole words
#   nvlinks:    the links that a healthy GPU has up
#   bridged:    its links go through optional bridges, so a card may have none
#   rackFabric: NVLink spans the rack
- {type: gb300, names: [gb300], nvlinks: 18, rackFabric: true}
- {type: gb200, names: [gb200], nvlinks: 18, rackFabric: true}
- {type: b300, names: [b300], nvlinks: 18}
- {type: b200, names: [b200], nvlinks: 18}
- {type: h200, form: nvl, names: [h200 nvl], nvlinks: 18, bridged: true}
- {type: h200, form: sxm, names: [h200], nvlinks: 18}
- {type: h100, form: nvl, names: [h100 nvl], nvlinks: 12, bridged: true}
- {type: h100, form: pcie, names: [h100 pcie], nvlinks: 12, bridged: true}
- {type: h100, form: sxm, names: [h100], nvlinks: 18}
- {type: a100, form: pcie, names: [a100 pcie, a100 80gb pcie], nvlinks: 12, bridged: true}
- {type: a100, form: sxm, names: [a100], nvlinks: 12}
- {type: l40s, names: [l40s]}
- {type: l40, names: [l40]}
- {type: rtxpro6000, names: [rtx pro 6000]}
