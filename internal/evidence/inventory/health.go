package inventory

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/gpustate"
)

// judgeHealth holds one GPU to what its driver says of it.
func (q *gpuQuery) judgeHealth(i int, rackFabric bool) {
	values := q.gpus[i].values
	if count, ok := evidence.Measurement(values[fieldECC]); ok {
		q.Metric(gpustate.MetricUncorrectedECC, q.Metrics[gpustate.MetricUncorrectedECC]+count)
	}
	faults := gpustate.Health{
		Answer: q.gpus[i].failure, RecoveryAction: values[fieldRecovery],
		UncorrectedECC: values[fieldECC], RemapPending: values[fieldRemapPending], RemapFailure: values[fieldRemapFailure],
		FabricState: values[fieldFabricState], FabricStatus: values[fieldFabricStatus],
		Fabric: func(field string) string { return values[fabricHealthPrefix+field] },
	}.Faults()
	explained := slices.ContainsFunc(faults, func(f gpustate.Fault) bool { return f.Code == cause.FabricUnhealthy })
	if cluster := values[fieldFabricCluster]; rackFabric && !explained && cluster != "" && strings.Trim(cluster, "0-") == "" {
		faults = append(faults, gpustate.Fault{Code: cause.FabricUnhealthy, Text: "has a cluster UUID of all zeros, so it has not joined the rack's fabric"})
	}
	for _, fault := range faults {
		q.Found(cause.New(fault.Code, "GPU %d %s", i, fault.Text).At(q.part(i)))
	}
}
