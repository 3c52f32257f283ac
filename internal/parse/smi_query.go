package parse

import (
	"slices"
	"strings"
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
)

var judgedFields = []string{
	fieldName, fieldSerial, fieldDriver, fieldVBIOS, fieldPowerLimit, fieldECC, fieldRemapPending, fieldRemapFailure,
	fieldFabricState, fieldFabricStatus, fieldFabricCluster, fieldFabricClique,
}

var (
	queryColumn = pattern(`^([a-z][\w.]*)(?: \[[^\]]*\])?$`)
	queryFault  = pattern(`(?i)^ERR!$|^\[.*(?:error|reset|lost).*\]$`)
)

// gpuQuery merges the CSV tables of several queries, each of which lists the GPUs in the same order.
type gpuQuery struct {
	*findings
	columns []string
	row     int
	gpus    []map[string]string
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
		q.problem("a query has more than %d rows", maxDevices)
		return true
	}
	if q.row == len(q.gpus) {
		q.gpus = append(q.gpus, map[string]string{})
	}
	for i, cell := range cells {
		q.record(q.columns[i], strings.TrimSpace(cell))
	}
	q.row++
	return true
}

func (q *gpuQuery) record(field, value string) {
	if queryFault().MatchString(value) {
		q.problem("GPU %d answers %s", q.row, value)
	}
	if !slices.Contains(judgedFields, field) {
		return
	}
	value = clip(value, 80)
	if old, ok := q.gpus[q.row][field]; ok && old != value {
		q.problem("GPU %d: %s was %s and then %s", q.row, field, old, value)
	}
	q.gpus[q.row][field] = value
}

// queryHeader returns the field names without their units, or nil if cells are not a header.
func queryHeader(cells []string) []string {
	var columns []string
	for _, cell := range cells {
		m := queryColumn().FindStringSubmatch(cell)
		if m == nil {
			return nil
		}
		columns = append(columns, strings.ToLower(m[1]))
	}
	if !slices.ContainsFunc(columns, func(column string) bool { return slices.Contains(judgedFields, column) }) {
		return nil
	}
	return columns
}

func (q *gpuQuery) endTable() {
	if q.columns != nil && q.row < len(q.gpus) {
		q.problem("a query lists %d of %d GPUs", q.row, len(q.gpus))
	}
}

func (q *gpuQuery) name() string {
	if len(q.gpus) == 0 {
		return ""
	}
	return q.gpus[0][fieldName]
}

func (q *gpuQuery) judge(want Want, model gpuModel) {
	if len(q.gpus) == 0 {
		q.problem("the log has no rows of nvidia-smi --query-gpu")
		return
	}
	q.endTable()
	var serials []string
	for i, gpu := range q.gpus {
		q.judgeMemory(i, gpu)
		q.judgeFabric(i, gpu, model)
		if watts, ok := measurement(strings.TrimSuffix(gpu[fieldPowerLimit], " W")); ok {
			q.lowest(metricPowerLimit, watts)
		}
		serials = append(serials, gpu[fieldSerial])
	}
	q.demand(fieldECC, fieldRemapPending, fieldRemapFailure)
	if model.rackFabric {
		q.demand(fieldFabricState, fieldFabricCluster, fieldFabricClique)
		if cluster, clique := q.shared(fieldFabricCluster, ""), q.shared(fieldFabricClique, ""); cluster != "" {
			q.fact("clique", cluster+"."+clique)
		}
	}
	q.fact(FactGPUName, q.shared(fieldName, ""))
	q.fact(factDriverVersion, q.shared(fieldDriver, want.DriverVersion))
	q.fact("vbiosVersion", q.shared(fieldVBIOS, want.VBIOSVersion))
	q.fact(FactGPUSerials, strings.Join(slices.DeleteFunc(serials, unavailable), ","))
}

func (q *gpuQuery) demand(fields ...string) {
	missing := slices.DeleteFunc(fields, func(field string) bool {
		return !slices.ContainsFunc(q.gpus, func(gpu map[string]string) bool { return unavailable(gpu[field]) })
	})
	if len(missing) > 0 {
		q.problem("not reported for every GPU: %s", strings.Join(missing, ", "))
	}
}

// shared returns the value of a field on which all GPUs must agree, with each other and with expected.
func (q *gpuQuery) shared(field, expected string) string {
	value := q.gpus[0][field]
	for i, gpu := range q.gpus {
		if gpu[field] != value {
			q.problem("%s is %q on GPU 0 but %q on GPU %d", field, value, gpu[field], i)
			break
		}
	}
	if expected != "" && !strings.EqualFold(value, expected) {
		q.problem("%s is %q, expected %q", field, value, expected)
	}
	if unavailable(value) {
		return ""
	}
	return value
}

func (q *gpuQuery) judgeMemory(i int, gpu map[string]string) {
	if count, ok := measurement(gpu[fieldECC]); ok {
		q.metric(metricECCErrors, q.Metrics[metricECCErrors]+count)
	}
	if count := gpu[fieldECC]; !unavailable(count) && count != "0" {
		q.problem("GPU %d has %s uncorrected ECC errors", i, count)
	}
	if raised(gpu[fieldRemapPending]) {
		q.problem("GPU %d has a row remapping pending (%s); reset it", i, gpu[fieldRemapPending])
	}
	if raised(gpu[fieldRemapFailure]) {
		q.problem("GPU %d failed to remap a row (%s); replace it", i, gpu[fieldRemapFailure])
	}
}

// raised reads a flag, which drivers spell as Yes and No or as 1 and 0.
func raised(flag string) bool {
	return !unavailable(flag) && flag != "0" && !strings.EqualFold(flag, "No")
}

func (q *gpuQuery) judgeFabric(i int, gpu map[string]string, model gpuModel) {
	state, status, cluster := gpu[fieldFabricState], gpu[fieldFabricStatus], gpu[fieldFabricCluster]
	switch {
	case unavailable(state):
	case state != "Completed" || status != "Success":
		q.problem("GPU %d has fabric state %q and status %q, expected Completed and Success", i, state, status)
	case model.rackFabric && cluster != "" && strings.Trim(cluster, "0-") == "":
		q.problem("GPU %d has a cluster UUID of all zeros, so it has not joined the rack's fabric", i)
	}
}
