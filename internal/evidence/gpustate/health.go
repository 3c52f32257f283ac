package gpustate

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// Health is what a driver says of one GPU, in the words that nvidia-smi's queries and its XML have in common.
type Health struct {
	// Answer is what the GPU gave in place of some value, such as "GPU is lost".
	Answer, RecoveryAction                     string
	UncorrectedECC, RemapPending, RemapFailure string
	FabricState, FabricStatus                  string
	// Fabric gives a field of FabricFields.
	Fabric func(field string) string
}

// Fault is one thing that is wrong with a GPU.
type Fault struct {
	Code cause.Code
	// Text follows the GPU's name in a sentence.
	Text string
	// rule tells it from the GPU's other faults, whatever its figures.
	rule string
	// spreads means that the healthy peers of a failed GPU show it too, and passing that it may end by itself.
	spreads, passing bool
}

func fault(code cause.Code, format string, args ...any) Fault {
	return Fault{Code: code, Text: fmt.Sprintf(format, args...), rule: format}
}

func (f Fault) spreading() Fault {
	f.spreads = true
	return f
}

// fabricRules are the fields that can show a fault while the state is Completed. Source: nvml.h's fabric health mask.
var fabricRules = []struct {
	field   string
	healthy []string
	// recovery marks a repair in progress.
	recovery bool
}{
	{fabricSummary, []string{"healthy"}, false},
	{"bandwidth", []string{"full", "false"}, false},
	{"route_unhealthy", []string{"false"}, false},
	{"route_recovery_in_progress", []string{"false"}, true},
	{"access_timeout_recovery", []string{"false"}, true},
	{"incorrect_configuration", []string{"none"}, false},
}

const fabricSummary = "summary"

// FabricFields lists the fields of the fabric's health that are judged.
func FabricFields() (fields []string) {
	for _, rule := range fabricRules {
		fields = append(fields, rule.field)
	}
	return fields
}

// Faults holds a GPU to what its driver says of it.
func (h Health) Faults() (faults []Fault) {
	switch answer := strings.ToLower(h.Answer); {
	case strings.Contains(answer, "reset"):
		faults = append(faults, fault(cause.GPUNeedsReset, "answers %s", h.Answer).spreading())
	case strings.Contains(answer, "lost"):
		faults = append(faults, fault(cause.GPUMissing, "answers %s", h.Answer))
	case answer != "":
		faults = append(faults, fault(cause.GPUUnresponsive, "answers %s", h.Answer))
	}

	if action := strings.ToLower(h.RecoveryAction); !evidence.Unavailable(action) && action != "none" {
		code := cause.GPUNeedsReset
		if strings.Contains(action, "reboot") {
			code = cause.GPUNeedsReboot
		} else if strings.Contains(action, "imex") {
			code = cause.FabricUnhealthy
		}
		faults = append(faults, fault(code, "has the recovery action %q, expected None", h.RecoveryAction).spreading())
	}

	if raised(h.RemapFailure) {
		faults = append(faults, fault(cause.GPUDamaged, "failed to remap a row (%s)", h.RemapFailure))
	}
	if raised(h.UncorrectedECC) {
		faults = append(faults, fault(cause.GPUMemoryErrors, "has %s uncorrected ECC errors", h.UncorrectedECC))
	}
	if raised(h.RemapPending) {
		faults = append(faults, fault(cause.GPUMemoryErrors, "has a row remapping pending (%s)", h.RemapPending))
	}
	return append(faults, h.fabricFaults()...)
}

func (h Health) fabricFaults() []Fault {
	if !evidence.Unavailable(h.FabricState) && (h.FabricState != "Completed" || h.FabricStatus != "Success") {
		return []Fault{fault(cause.FabricUnhealthy, "has fabric state %q and status %q, expected Completed and Success", h.FabricState, h.FabricStatus).spreading()}
	}
	var signs []string
	var recovering, broken bool
	for _, rule := range fabricRules {
		if value := h.Fabric(rule.field); !evidence.Unavailable(value) && !slices.Contains(rule.healthy, strings.ToLower(value)) {
			signs = append(signs, rule.field+" is "+value)
			recovering, broken = recovering || rule.recovery, broken || !rule.recovery && rule.field != fabricSummary
		}
	}
	if signs == nil {
		return nil
	}
	found := fault(cause.FabricUnhealthy, "finds the NVLink fabric unhealthy: %s", strings.Join(signs, ", ")).spreading()
	found.passing = recovering && !broken
	return []Fault{found}
}

// raised reads a flag, which drivers spell as Yes and No or as 1 and 0.
func raised(flag string) bool {
	return !evidence.Unavailable(flag) && flag != "0" && !strings.EqualFold(flag, "No")
}

const noDevices = "No devices were found"

// complaints are what nvidia-smi prints when the driver or a GPU is in trouble.
var complaints = []struct {
	sign string
	code cause.Code
}{
	{"Unable to determine the device handle", cause.GPUMissing},
	{"NVIDIA-SMI has failed", cause.GPUUnresponsive},
	{"Failed to initialize NVML", cause.GPUUnresponsive},
	{noDevices, cause.GPUUnresponsive},
	{"infoROM is corrupted", cause.GPUDamaged},
}

// complaintGPU matches how those messages name a GPU: by index, by PCI address or by both.
var complaintGPU = regexp.MustCompile(`(?i)\bgpu ?(?:(\d{1,3}): ?)??([[:xdigit:]]{4,8}:[[:xdigit:]]{2}:[[:xdigit:]]{2}\.\d)|\bgpu ?(\d{1,3}):`)

// Complaint returns the cause in a line that is one of nvidia-smi's messages.
func Complaint(line string) (cause.Cause, bool) {
	for _, complaint := range complaints {
		if strings.Contains(line, complaint.sign) {
			return quote(complaint.code, line), true
		}
	}
	return cause.Cause{}, false
}

func quote(code cause.Code, line string) cause.Cause {
	c := cause.New(code, "%s", evidence.Clip(line, evidence.MaxSentenceBytes))
	if m := complaintGPU.FindStringSubmatch(line); m != nil {
		c.Part = cause.Part{Kind: cause.GPU, ID: m[1] + m[3], Address: m[2]}
	}
	return c
}
