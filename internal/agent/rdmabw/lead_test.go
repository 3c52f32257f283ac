package rdmabw

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/perftest"
	"github.com/seatrial/seatrial/internal/evidence/rdma"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

// fabric is a model of racks of trays with four rails. Trays are named a0, a1, b0 and so on, by rack.
type fabric struct {
	racks []int
	floor float64
	// limits are in percent, by what is slow: "nic a1/2", "cable a1/2", "send a1/2", "switch a/2", "uplinks a" or "path a0/2 a1".
	limits map[string]float64
	// edit changes what a tray finds.
	edit func(node string, s *survey)
}

type verdict struct {
	// logs holds what the parser makes of each tray's log.
	logs   map[string]evidence.Evidence
	causes cause.List
	// rounds is the most in which one tray sent or received.
	rounds int
}

func (v verdict) places() []string { return slices.Sorted(slices.Values(parsertest.Places(v.causes))) }

func (f fabric) speed(from, to string, rail int) float64 {
	keys := []string{fmt.Sprint("nic ", from, "/", rail), fmt.Sprint("nic ", to, "/", rail), "all"}
	if from != to {
		keys = append(keys, fmt.Sprint("send ", from, "/", rail), fmt.Sprint("path ", from, "/", rail, " ", to))
		for _, end := range []string{from, to} {
			if keys = append(keys, fmt.Sprint("cable ", end, "/", rail), fmt.Sprint("switch ", rackOf(end), "/", rail)); rackOf(from) != rackOf(to) {
				keys = append(keys, "uplinks "+rackOf(end))
			}
		}
	}
	percent := 97.0
	for _, key := range keys {
		if limit, limited := f.limits[key]; limited {
			percent = min(percent, limit)
		}
	}
	return 8 * percent
}

func rackOf(node string) string { return strings.TrimRight(node, "0123456789") }

func (f fabric) run(t *testing.T) verdict {
	t.Helper()
	var members []Member
	var pods []obeyer
	var mu sync.Mutex
	found, rounds := verdict{logs: map[string]evidence.Evidence{}}, map[string]int{}
	for r, size := range f.racks {
		rack := strings.Repeat("z", r/26) + string(rune('a'+r%26))
		for i := range size {
			node := fmt.Sprint(rack, i)
			var own survey
			for rail, domain := range trayDomains {
				device, address := fmt.Sprint("mlx5_", rail), domain+":03:00.0"
				own.NICs = append(own.NICs, port{Server: rail, Rail: rdma.Rail{ID: device, Port: 1, Address: address, Place: address, State: "ACTIVE", Gbps: 800}})
			}
			if f.edit != nil {
				f.edit(node, &own)
			}
			var serving []job
			members = append(members, Member{Node: node, Address: node, Rack: rack})
			pods = append(pods, func(_ context.Context, o order) (answer, error) {
				mu.Lock()
				defer mu.Unlock()
				a := answer{Survey: own, Outcomes: map[int]outcome{}}
				if o.Serve != nil || o.Send != nil && serving == nil {
					rounds[node]++
				}
				if o.Serve != nil || o.Stop {
					serving = o.Serve
				}
				for _, j := range o.Send {
					rail := own.NICs[j.NIC].Server
					assert.Equal(t, rail, j.Port, "like against like")
					assert.False(t, j.Address != node && slices.ContainsFunc(serving, func(s job) bool { return s.NIC == j.NIC }), "sends and receives at once")
					if a.Outcomes[j.NIC] = (outcome{Gbps: f.speed(node, j.Address, rail)}); a.Outcomes[j.NIC].Gbps == 0 {
						a.Outcomes[j.NIC] = outcome{Error: cause.New(cause.NetworkError, "retries exceeded")}
					}
				}
				if o.Report != nil {
					log := bytes.NewBufferString(perftest.OpeningLine + "\n")
					o.Report.Print(log)
					found.logs[node] = parsertest.Judge(t, perftest.Format, evidence.Want{}, log.String())
				}
				return a, nil
			})
		}
	}
	if f.floor == 0 {
		f.floor = 90
	}
	require.NoError(t, lead(t.Context(), members, pods, f.floor, time.Now().Add(time.Hour)))
	for _, m := range members {
		found.causes, found.rounds = found.causes.With(found.logs[m.Node].Causes...), max(found.rounds, rounds[m.Node])
	}
	return found
}

type limits = map[string]float64

func TestWhoIsNamed(t *testing.T) {
	without := func(name string, rail int) func(string, *survey) {
		return func(node string, s *survey) {
			if node == name {
				s.NICs, s.Absent = slices.Delete(s.NICs, rail, rail+1), 1
			}
		}
	}
	linkOf := func(prefix, state string, gbps float64) func(string, *survey) {
		return func(node string, s *survey) {
			if strings.HasPrefix(node, prefix) {
				s.NICs[2].State, s.NICs[2].Gbps = state, gbps
			}
		}
	}
	olderInB := func(node string, s *survey) {
		for i := range s.NICs {
			if rackOf(node) == "b" {
				s.NICs[i].Adapter, s.NICs[i].Gbps = "MT4129", 400
			}
		}
	}
	fleet := slices.Repeat([]int{18}, 64)
	for name, c := range map[string]struct {
		fabric
		want []string
	}{
		"a sound rack":                  {fabric{racks: []int{18}}, nil},
		"a sound rack of 17":            {fabric{racks: []int{17}}, nil},
		"sound racks of unequal size":   {fabric{racks: []int{18, 1, 7}}, nil},
		"one cable":                     {fabric{racks: []int{18}, limits: limits{"cable a5/1": 48}}, []string{"nic-slow a5 nic mlx5_1"}},
		"one direction":                 {fabric{racks: []int{3}, limits: limits{"send a1/3": 48}}, []string{"nic-slow a1 nic mlx5_3"}},
		"both sides of a sound tray":    {fabric{racks: []int{18}, limits: limits{"cable a4/1": 48, "cable a6/1": 60}}, []string{"nic-slow a4 nic mlx5_1", "nic-slow a6 nic mlx5_1"}},
		"a dead cable":                  {fabric{racks: []int{5}, limits: limits{"cable a2/0": 0}}, []string{"nic-fault a2 nic mlx5_0"}},
		"a dead path":                   {fabric{racks: []int{5}, limits: limits{"path a0/0 a1": 0}}, []string{"network-error"}},
		"a rail":                        {fabric{racks: []int{18}, limits: limits{"switch a/2": 48}}, []string{"fabric-slow switch rail 2"}},
		"a rail and a NIC":              {fabric{racks: []int{18}, limits: limits{"switch a/2": 48, "nic a3/0": 48}}, []string{"fabric-slow switch rail 2", "nic-slow a3 nic mlx5_0"}},
		"everything":                    {fabric{racks: []int{18}, limits: limits{"all": 48}}, []string{"too-slow"}},
		"everything dead":               {fabric{racks: []int{3}, limits: limits{"all": 0}}, []string{"network-error"}},
		"a NIC of two trays":            {fabric{racks: []int{2}, limits: limits{"nic a1/1": 48}}, []string{"nic-slow a1 nic mlx5_1"}},
		"a cable of two trays":          {fabric{racks: []int{2}, limits: limits{"cable a1/1": 48}}, []string{"fabric-slow switch rail 1"}},
		"both NICs of two trays":        {fabric{racks: []int{2}, limits: limits{"nic a0/1": 48, "nic a1/1": 48}}, []string{"fabric-slow switch rail 1"}},
		"a NIC in loopback":             {fabric{racks: []int{1}, limits: limits{"nic a0/3": 48}}, []string{"nic-slow a0 nic mlx5_3"}},
		"every NIC in loopback":         {fabric{racks: []int{1}, limits: limits{"all": 48}}, []string{"too-slow"}},
		"a NIC that is gone":            {fabric{racks: []int{2}, edit: without("a1", 1)}, []string{"port-down a1 nic"}},
		"a port that is down":           {fabric{racks: []int{2}, edit: linkOf("a1", "DOWN", 10)}, []string{"port-down a1 nic mlx5_2"}},
		"a link at half its rate":       {fabric{racks: []int{2}, edit: linkOf("a0", "ACTIVE", 400)}, []string{"port-down a0 nic mlx5_2"}},
		"most links at half their rate": {fabric{racks: []int{2, 3}, edit: linkOf("b", "ACTIVE", 400)}, []string{"fabric-slow switch rail 2"}},
		"a rack of another model":       {fabric{racks: []int{3, 2}, edit: olderInB}, []string{"nic-unavailable"}},
		"a rail that is down":           {fabric{racks: []int{3, 3}, edit: linkOf("b", "DOWN", 10)}, []string{"fabric-slow switch rail 2"}},
		"a rack's uplinks":              {fabric{racks: fleet, limits: limits{"uplinks f": 48}}, []string{"fabric-slow switch uplinks of f"}},
		"the uplinks on both sides":     {fabric{racks: slices.Repeat([]int{3}, 6), limits: limits{"uplinks b": 48, "uplinks d": 48}}, []string{"fabric-slow switch uplinks of b", "fabric-slow switch uplinks of d"}},
		"uplinks, of two racks":         {fabric{racks: []int{2, 2}, limits: limits{"uplinks b": 48}}, []string{"fabric-slow switch spine"}},
		"a NIC of the fleet":            {fabric{racks: []int{2, 2}, limits: limits{"cable b1/0": 48}}, []string{"nic-slow b1 nic mlx5_0"}},
		"a NIC beyond a small rack":     {fabric{racks: []int{18, 2}, limits: limits{"cable a9/0": 48}}, []string{"nic-slow a9 nic mlx5_0"}},
		"a rail of the fleet":           {fabric{racks: []int{18, 18, 18}, limits: limits{"switch b/3": 48}}, []string{"fabric-slow switch rail 3"}},
		"a whole rack of the fleet":     {fabric{racks: []int{3, 3, 3}, limits: limits{"switch b/0": 48, "switch b/1": 48, "switch b/2": 48, "switch b/3": 48}}, []string{"fabric-slow switch"}},
		"the whole fleet":               {fabric{racks: []int{1, 1, 4}, limits: limits{"all": 48}}, []string{"too-slow"}},
	} {
		t.Run(name, func(t *testing.T) {
			v := c.run(t)
			assert.Equal(t, c.want, v.places(), v.causes.String())
			assert.Len(t, v.causes, len(c.want))
			assert.NotContains(t, v.causes.String(), "…", "a sentence was too long")
			t.Log(v.causes)
		})
	}
}

func TestSoundGangsTakeFewRounds(t *testing.T) {
	for rounds, racks := range map[int][]int{1: {1}, 2: {2}, 4: slices.Repeat([]int{18}, 64)} {
		assert.Equal(t, rounds, fabric{racks: racks}.run(t).rounds)
	}
}

func TestAPartnerKeepsItsOwnSpeed(t *testing.T) {
	// The slow NICs pass the floor, so only a comparison of parts will find them.
	v := fabric{racks: []int{6}, floor: 50, limits: limits{"cable a1/0": 60, "cable a3/0": 60}}.run(t)
	assert.Empty(t, v.causes)
	for node, log := range v.logs {
		want := map[bool]float64{true: 480, false: 776}[node == "a1" || node == "a3"]
		assert.Contains(t, log.Parts, evidence.PartValue{Metric: perftest.MetricGbps, Part: cause.Part{Kind: cause.NIC, ID: "mlx5_0", Address: "0000:03:00.0"}, Value: want})
	}
	// Between two trays it is neither's own.
	for _, log := range (fabric{racks: []int{2}, floor: 50, limits: limits{"cable a1/0": 60}}).run(t).logs {
		assert.InDelta(t, 480, log.Metrics[perftest.MetricGbps], 0)
		assert.Len(t, log.Parts, 6)
	}
}

func TestAnOversubscribedSpineIsNoNICsOwnSpeed(t *testing.T) {
	v := fabric{racks: []int{3, 3}, floor: 45, limits: limits{"uplinks a": 50}}.run(t)
	assert.Empty(t, v.causes)
	assert.InDelta(t, 400, v.logs["a0"].Metrics[perftest.MetricGbps], 0)
	assert.Empty(t, v.logs["a0"].Parts)
}

func TestNoFaultPassesAndNoSoundNICIsNamed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 5))
	for range 150 {
		f, guilty := fabric{limits: limits{}}, map[string]bool{}
		for range 1 + random.IntN(2)*random.IntN(5) {
			f.racks = append(f.racks, 2+random.IntN(7))
		}
		for range 1 + random.IntN(5) {
			r, rail, percent := random.IntN(len(f.racks)), random.IntN(2), float64(random.IntN(9)*10)
			rack := string(rune('a' + r))
			switch kind := []string{"nic", "cable", "cable", "send", "switch", "uplinks"}[random.IntN(6)]; {
			case kind == "uplinks" && len(f.racks) > 1:
				f.limits["uplinks "+rack] = percent
			case kind == "switch" || kind == "uplinks":
				f.limits[fmt.Sprint("switch ", rack, "/", rail)] = percent
			default:
				node := fmt.Sprint(rack, random.IntN(f.racks[r]))
				f.limits[fmt.Sprint(kind, " ", node, "/", rail)], guilty[fmt.Sprint(node, " mlx5_", rail)] = percent, true
			}
		}
		v := f.run(t)
		require.NotEmpty(t, v.causes.Faults(), "%v", f)
		for _, c := range v.causes {
			require.True(t, c.Node == "" || guilty[c.Node+" "+c.Part.ID], "%v: %s", f, c.Detail)
		}
	}
}
