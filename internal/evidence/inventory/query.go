package inventory

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/gpustate"
)

// Fields of nvidia-smi's queries, in lower case.
const (
	fieldName          = "name"
	fieldSerial        = "serial"
	fieldDriver        = "driver_version"
	fieldVBIOS         = "vbios_version"
	fieldPowerLimit    = "enforced.power.limit"
	fieldECC           = "ecc.errors.uncorrected.volatile.total"
	fieldRemapPending  = "remapped_rows.pending"
	fieldRemapFailure  = "remapped_rows.failure"
	fieldFabricState   = "fabric.state"
	fieldFabricStatus  = "fabric.status"
	fieldFabricCluster = "fabric.clusteruuid"
	fieldFabricClique  = "fabric.cliqueid"
	fieldUUID          = "uuid"
	fieldAddress       = "gpu_bus_id"
	fieldMIG           = "mig.mode.current"
	fieldRecovery      = "gpu_recovery_action"
	fabricHealthPrefix = "fabric.health."
)

var judgedFields = []string{
	fieldName, fieldSerial, fieldDriver, fieldVBIOS, fieldPowerLimit, fieldECC, fieldRemapPending, fieldRemapFailure,
	fieldFabricState, fieldFabricStatus, fieldFabricCluster, fieldFabricClique, fieldAddress, fieldMIG, fieldRecovery,
}

func judged(field string) bool {
	health, ofFabric := strings.CutPrefix(field, fabricHealthPrefix)
	return slices.Contains(judgedFields, field) || ofFabric && slices.Contains(gpustate.FabricFields(), health)
}

var (
	queryColumn = regexp.MustCompile(`^([a-z][\w.]*)(?: \[[^\]]*\])?$`)
	queryFault  = regexp.MustCompile(`(?i)^ERR!$|^\[.*(?:error|reset|lost).*\]$`)
)

type queriedGPU struct {
	values map[string]string
	// failure is what it answered in place of some value.
	failure string
}

// gpuQuery merges the CSV tables of several queries, each of which lists the GPUs in the same order.
type gpuQuery struct {
	*evidence.Findings
	columns []string
	row     int
	gpus    []queriedGPU
}

func (q *gpuQuery) read(text string) bool {
	if !strings.Contains(text, ", ") {
		return false
	}
	cells := strings.Split(text, ", ")
	if columns := queryHeader(cells); columns != nil {
		q.endTable()
		q.columns, q.row = columns, 0
		return true
	}
	if len(cells) != len(q.columns) {
		return false
	}
	if q.row == maxDevices {
		q.Found(cause.New(cause.EvidenceMissing, "a query has more than %d rows", maxDevices))
		return true
	}
	if q.row == len(q.gpus) {
		q.gpus = append(q.gpus, queriedGPU{values: map[string]string{}})
	}
	for i, cell := range cells {
		q.record(q.columns[i], strings.TrimSpace(cell))
	}
	q.row++
	return true
}

func (q *gpuQuery) record(field, value string) {
	gpu := &q.gpus[q.row]
	value = evidence.Clip(value, 80)
	switch old, repeated := gpu.values[field]; {
	case queryFault.MatchString(value):
		gpu.failure = cmp.Or(gpu.failure, value)
	case repeated && old != value:
		q.Found(cause.New(cause.EvidenceMissing, "GPU %d: %s was %s and then %s", q.row, field, old, value))
	case judged(field):
		gpu.values[field] = value
	}
}

// queryHeader returns the field names without their units, or nil if cells are not a header.
func queryHeader(cells []string) []string {
	var columns []string
	for _, cell := range cells {
		m := queryColumn.FindStringSubmatch(cell)
		if m == nil {
			return nil
		}
		columns = append(columns, strings.ToLower(m[1]))
	}
	if !slices.ContainsFunc(columns, judged) {
		return nil
	}
	return columns
}

func (q *gpuQuery) endTable() {
	if q.columns != nil && q.row < len(q.gpus) {
		q.Found(cause.New(cause.EvidenceMissing, "a query lists %d of %d GPUs", q.row, len(q.gpus)))
	}
}

// value is empty for a GPU or a field that was not reported.
func (q *gpuQuery) value(gpu int, field string) string {
	if gpu >= len(q.gpus) || evidence.Unavailable(q.gpus[gpu].values[field]) {
		return ""
	}
	return q.gpus[gpu].values[field]
}

func (q *gpuQuery) part(gpu int) cause.Part {
	return cause.Part{Kind: cause.GPU, ID: strconv.Itoa(gpu), UUID: q.value(gpu, fieldUUID), Serial: q.value(gpu, fieldSerial), Address: q.value(gpu, fieldAddress)}
}

// judge leaves out the rows' remapping if MIG is on, which hides it.
func (q *gpuQuery) judge(want evidence.Want, rackFabric, mig bool) {
	if len(q.gpus) == 0 {
		q.Found(cause.New(cause.EvidenceMissing, "the log has no rows of nvidia-smi --query-gpu"))
		return
	}
	q.endTable()
	var serials []string
	for i := range q.gpus {
		q.judgeHealth(i, rackFabric)
		if watts, ok := evidence.Measurement(strings.TrimSuffix(q.value(i, fieldPowerLimit), " W")); ok {
			q.Lowest(gpustate.MetricPowerLimit, watts)
		}
		serials = append(serials, q.value(i, fieldSerial))
	}
	if !mig {
		q.demand(fieldECC, fieldRemapPending, fieldRemapFailure)
	}
	unread := q.lacking(fieldRecovery)
	if rackFabric {
		q.demand(fieldFabricState, fieldFabricCluster, fieldFabricClique)
		unread = append(unread, q.lacking(fabricHealthPrefix+"route_unhealthy")...)
		if cluster, clique := q.shared(cause.FabricUnhealthy, fieldFabricCluster, ""), q.shared(cause.FabricUnhealthy, fieldFabricClique, ""); cluster != "" {
			q.Fact("clique", cluster+"."+clique)
		}
	}
	if len(unread) > 0 {
		q.Note("not judged, because the driver did not report it: %s", strings.Join(unread, ", "))
	}
	q.Fact(evidence.FactGPUName, q.shared(cause.VersionMismatch, fieldName, ""))
	q.Fact(evidence.FactDriverVersion, q.shared(cause.VersionMismatch, fieldDriver, want.DriverVersion))
	q.Fact("vbiosVersion", q.shared(cause.VersionMismatch, fieldVBIOS, want.VBIOSVersion))
	q.Fact(evidence.FactGPUSerials, strings.Join(slices.DeleteFunc(serials, evidence.Unavailable), ","))
}

// lacking keeps the fields that some GPU did not report, other than one that has failed already.
func (q *gpuQuery) lacking(fields ...string) []string {
	return slices.DeleteFunc(fields, func(field string) bool {
		return !slices.ContainsFunc(q.gpus, func(gpu queriedGPU) bool { return gpu.failure == "" && evidence.Unavailable(gpu.values[field]) })
	})
}

func (q *gpuQuery) demand(fields ...string) {
	if missing := q.lacking(fields...); len(missing) > 0 {
		q.Found(cause.New(cause.EvidenceMissing, "not reported for every GPU: %s", strings.Join(missing, ", ")))
	}
}

// shared returns the value of a field on which all GPUs must agree, with each other and with expected.
func (q *gpuQuery) shared(code cause.Code, field, expected string) string {
	value := q.value(0, field)
	for i, gpu := range q.gpus {
		if other := q.value(i, field); other != value && gpu.failure == "" && q.gpus[0].failure == "" {
			q.Found(cause.New(code, "%s is %q on GPU 0 but %q on GPU %d", field, value, other, i))
			break
		}
	}
	if expected != "" && !strings.EqualFold(value, expected) {
		q.Found(cause.New(code, "%s is %q, expected %q", field, value, expected))
	}
	return value
}
