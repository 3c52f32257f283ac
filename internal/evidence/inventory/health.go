package inventory

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

type healthRule struct {
	field   string
	healthy []string
}

// fabricHealth lists the fields that can show a fault while the state is Completed.
var fabricHealth = []healthRule{
	{"fabric.health.summary", []string{"healthy"}},
	{"fabric.health.bandwidth", []string{"full", "false"}},
	{"fabric.health.route_unhealthy", []string{"false"}},
	{"fabric.health.route_recovery_in_progress", []string{"false"}},
	{"fabric.health.access_timeout_recovery", []string{"false"}},
	{"fabric.health.incorrect_configuration", []string{"none"}},
}

// judgeHealth holds one GPU to what its driver says of it.
func (q *gpuQuery) judgeHealth(i int, rackFabric bool) {
	gpu := q.gpus[i]
	fault := func(code cause.Code, format string, args ...any) {
		q.Found(cause.New(code, "GPU %d "+format, append([]any{i}, args...)...).At(q.part(i)))
	}
	if answer := strings.ToLower(gpu.failure); answer != "" {
		code := cause.GPUUnresponsive
		if strings.Contains(answer, "reset") {
			code = cause.GPUNeedsReset
		} else if strings.Contains(answer, "lost") {
			code = cause.GPUMissing
		}
		fault(code, "answers %s", gpu.failure)
	}

	if action := gpu.values[fieldRecovery]; !evidence.Unavailable(action) && !strings.EqualFold(action, "None") {
		code := cause.GPUNeedsReset
		if lower := strings.ToLower(action); strings.Contains(lower, "reboot") {
			code = cause.GPUNeedsReboot
		} else if strings.Contains(lower, "imex") {
			code = cause.FabricUnhealthy
		}
		fault(code, "has the recovery action %q, expected None", action)
	}

	if count, ok := evidence.Measurement(gpu.values[fieldECC]); ok {
		q.Metric(metricECCErrors, q.Metrics[metricECCErrors]+count)
	}
	if flag := gpu.values[fieldRemapFailure]; raised(flag) {
		fault(cause.GPUDamaged, "failed to remap a row (%s)", flag)
	}
	if count := gpu.values[fieldECC]; raised(count) {
		fault(cause.GPUMemoryErrors, "has %s uncorrected ECC errors", count)
	}
	if flag := gpu.values[fieldRemapPending]; raised(flag) {
		fault(cause.GPUMemoryErrors, "has a row remapping pending (%s)", flag)
	}

	state, status, cluster := gpu.values[fieldFabricState], gpu.values[fieldFabricStatus], gpu.values[fieldFabricCluster]
	switch signs := gpu.fabricFaults(); {
	case !evidence.Unavailable(state) && (state != "Completed" || status != "Success"):
		fault(cause.FabricUnhealthy, "has fabric state %q and status %q, expected Completed and Success", state, status)
	case rackFabric && cluster != "" && strings.Trim(cluster, "0-") == "":
		fault(cause.FabricUnhealthy, "has a cluster UUID of all zeros, so it has not joined the rack's fabric")
	case len(signs) > 0:
		fault(cause.FabricUnhealthy, "finds the NVLink fabric unhealthy: %s", strings.Join(signs, ", "))
	}
}

func (g queriedGPU) fabricFaults() (signs []string) {
	for _, rule := range fabricHealth {
		if value := g.values[rule.field]; !evidence.Unavailable(value) && !slices.Contains(rule.healthy, strings.ToLower(value)) {
			signs = append(signs, strings.TrimPrefix(rule.field, fabricHealthPrefix)+" is "+value)
		}
	}
	return signs
}

// raised reads a flag, which drivers spell as Yes and No or as 1 and 0.
func raised(flag string) bool {
	return !evidence.Unavailable(flag) && flag != "0" && !strings.EqualFold(flag, "No")
}
