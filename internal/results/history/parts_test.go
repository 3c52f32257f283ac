package history

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/results"
	"github.com/seatrial/seatrial/internal/text"
)

// partsOf gives parts 0, 1, ... of a node these values.
func partsOf(node int, check string, kind cause.PartKind, values ...float64) (measures []Measure) {
	name := fmt.Sprint("tray-", node)
	subject := results.Subject{Rack: fmt.Sprint("rack-", node/18), Node: name, Hardware: text.Hash(name), GPUSet: text.Hash(name, "gpus")[:8]}
	for i, value := range values {
		subject.Part = cause.Part{Kind: kind, ID: fmt.Sprint(i)}
		measures = append(measures, Measure{Key{results.Kind{Check: check, Metric: "rate", GangNodes: 1, PartKind: kind}, subject}, value, true})
	}
	return measures
}

func TestAPartHasItsOwnPast(t *testing.T) {
	baseline := green("0", partsOf(1, "burn", cause.GPU, 1000, 900))
	now := partsOf(1, "burn", cause.GPU, 900, 900)
	now[0].Part.UUID, now[0].Part.Serial = "GPU-0", "s0"
	drift := Drift(now, baseline, nil, 0.05)
	require.Len(t, drift, 1)
	assert.Equal(t, now[0].Subject, drift[0].Subject)
	assert.Equal(t, "tray-1 GPU 0 (rack rack-0)", Name(drift[0].Subject, 18))

	now[0].GPUSet = "swapped"
	assert.Empty(t, Drift(now, baseline, nil, 0.05))

	disk := func(serial string, value float64) []Measure {
		measures := partsOf(1, "disk", cause.Disk, value)
		measures[0].Part.Serial = serial
		return measures
	}
	assert.Len(t, Drift(disk("old", 500), green("0", disk("old", 900)), nil, 0.05), 1)
	assert.Empty(t, Drift(disk("new", 500), green("0", disk("old", 900)), nil, 0.05))
}

func TestZeroAndNegativeValuesHaveAHistory(t *testing.T) {
	lower := func(values ...float64) []Measure {
		measures := partsOf(1, "x", cause.NIC, values...)
		for i := range measures {
			measures[i].LowerIsBetter = true
		}
		return measures
	}
	encoded, err := json.Marshal(green("0", lower(0, -2, 0)))
	require.NoError(t, err)
	var baseline results.Digest
	require.NoError(t, json.Unmarshal(encoded, &baseline))
	assert.Len(t, Drift(lower(1, -1, 0, 7), &baseline, nil, 0.05), 2)

	table := Tabulate("x", []results.Digest{ByRack(&baseline), ByRack(green("1", nil)), ByRack(green("2", lower(0, 9, 4)))}, "")
	assert.Regexp(t, `x rate \(lower is better\), worst node +0 +- +9\n`, table.Text())
}

func TestTheDigestOfALargeFleetsPartsFitsAConfigMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Every part is kept up to the first size, and each node's worst at the second.
	for nodes, subjects := range map[int]int{mostWithParts / 20: 12, 10_000: 1} {
		var measures []Measure
		for i, kind := range []cause.PartKind{cause.GPU, cause.NIC, cause.NIC, cause.NIC, cause.Disk} {
			for node := range nodes {
				values := make([]float64, 4)
				for k := range values {
					values[k] = 1000 + 40*random.Float64()
				}
				measures = append(measures, partsOf(node, fmt.Sprint("check-", i), kind, values...)...)
			}
		}
		digest := green("0", measures)
		assert.Len(t, digest.Subjects, nodes*subjects)
		var packed bytes.Buffer
		zipper := gzip.NewWriter(&packed)
		require.NoError(t, json.NewEncoder(zipper).Encode(digest))
		require.NoError(t, zipper.Close())
		assert.Less(t, packed.Len(), 700<<10, nodes)

		measures[2].Value = 900
		drift := Drift(measures[:20], digest, nil, 0.05)
		require.Len(t, drift, 1)
		assert.Equal(t, "2", drift[0].Part.ID)
	}
}
