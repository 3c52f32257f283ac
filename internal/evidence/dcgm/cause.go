package dcgm

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// The numbers are those of DCGM's dcgm_errors.h.
const (
	dcgmErrorECCOff      = 55
	dcgmErrorMemoryAlloc = 56

	dcgmSeverityIsolate = 2
	dcgmSeverityConfig  = 5
	dcgmSeverityReset   = 6
)

var dcgmAdvice = map[int]string{
	1:                   "monitor the GPU",
	dcgmSeverityIsolate: "isolate the GPU",
	4:                   "needs triage",
	dcgmSeverityConfig:  "a configuration matter",
	dcgmSeverityReset:   "reset the GPU",
}

// dcgmCategories holds the categories of error that say more than that a hardware test failed.
var dcgmCategories = map[int]cause.Code{
	3: cause.GPUMisconfigured, 5: cause.GPUFault, 11: cause.NVLinkFault, 12: cause.NVLinkFault,
	4: cause.ToolFailed, 6: cause.ToolFailed, 7: cause.ToolFailed, 8: cause.ToolFailed, 16: cause.ToolFailed,
}

var (
	dcgmECCOff    = regexp.MustCompile(`(?i)\bECC\b.*\b(?:off|disabled|not enabled)\b`)
	dcgmLowMemory = regexp.MustCompile(`(?i)(?:free|allocat).*memory|memory.*(?:free|allocat)`)
	// dcgmSettings names the tests of 3.x that read settings, whose warnings may have no numbers.
	dcgmSettings = regexp.MustCompile(`(?i)list$|library|permissions|persistence|environment|processes`)
)

func (w dcgmWarning) text() string { return cmp.Or(w.Text, w.DeploymentText) }

// code says what kind of trouble a warning is. The zero warning stands for a result that gives no reason.
func (w dcgmWarning) code(test string) cause.Code {
	known, isFault := evidence.CodeOf(w.text())
	byCategory := dcgmCategories[w.Category]
	switch {
	case isFault:
		return known
	case byCategory == cause.NVLinkFault:
		return byCategory
	case w.Severity == dcgmSeverityIsolate || w.Severity == dcgmSeverityReset:
		return cause.GPUFault
	case known == cause.DriverMismatch:
		return known
	case w.ID == dcgmErrorMemoryAlloc:
		return cause.GPUMemoryInUse
	case w.Severity == dcgmSeverityConfig || w.ID == dcgmErrorECCOff || dcgmSettings.MatchString(test):
		return cause.GPUMisconfigured
	}
	return cmp.Or(byCategory, cause.DiagnosticFailed)
}

// detail renders a warning as the end of a sentence.
func (w dcgmWarning) detail() string {
	var detail string
	if advice, ok := dcgmAdvice[w.Severity]; ok {
		detail = fmt.Sprintf(" (error %d, %s)", w.ID, advice)
	} else if w.ID != 0 {
		detail = fmt.Sprintf(" (error %d)", w.ID)
	}
	if w.text() != "" {
		detail += ": " + w.text()
	}
	return detail
}

// causes has one for each of a result's warnings. what is what the test did, such as "failed".
func (r dcgmResult) causes(test, what string) cause.List {
	warnings := r.Warnings
	if len(warnings) == 0 {
		warnings = dcgmWarnings{{}}
	}
	var causes cause.List
	for _, w := range warnings {
		causes = append(causes, cause.New(w.code(test), "%s %s%s%s", test, what, r.place(), w.detail()))
	}
	return causes
}

// skipCause gives DCGM's reason for a skip, or false if it gave none.
func (r dcgmResult) skipCause(test string) (cause.Cause, bool) {
	reasons := []string(r.Info)
	for _, w := range r.Warnings {
		reasons = append(reasons, w.text())
	}
	reason, code := strings.Join(reasons, " "), cause.TestSkipped
	switch known, isFault := evidence.CodeOf(reason); {
	case isFault:
		code = known
	case dcgmECCOff.MatchString(reason):
		code = cause.GPUMisconfigured
	case dcgmLowMemory.MatchString(reason):
		code = cause.GPUMemoryInUse
	}
	return cause.New(code, "%s was skipped%s: %s", test, r.place(), reason), reason != ""
}
