package evidence

import (
	"slices"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// weight is how much one line proves. Logs are full of harmless errors, so not every sign counts in every log.
type weight int

const (
	// launchError counts only if the tool was never heard from, and nothing else went wrong.
	launchError weight = iota
	// startError counts only if the tool measured nothing, and there was no crash or fault.
	startError
	// symptom may follow from a startError. It counts in a log that does not pass.
	symptom
	// crash counts in a log that does not pass, and no set-up problem explains it.
	crash
	// fault counts in any log.
	fault
)

// sign is a message of a shell, a launcher, CUDA or NCCL, which may appear in any tool's log.
type sign struct {
	weight  weight
	code    cause.Code
	meaning string
	// phrases are in lower case. One matches a line that has its pieces, which * separates, in order. \n is the line's end.
	phrases []string
	// local means that the host which prints the message is the one that it is about.
	local bool
}

// knownSigns is searched in order, so the gravest reading of a line wins.
var knownSigns = []sign{
	{fault, cause.GPUFault, "a GPU had an uncorrectable ECC error", []string{
		"uncorrectable ecc error encountered", "cuda_error_ecc_uncorrectable", "cudaerroreccuncorrectable"}, true},
	{fault, cause.GPUFault, "a GPU is lost or needs a reset", []string{
		"fallen off the bus", "gpu is lost", "gpu requires reset", "unable to determine the device handle for gpu"}, true},
	// Every GPU that used the link reports this.
	{fault, cause.NVLinkFault, "NVLink had an uncorrectable error", []string{
		"uncorrectable nvlink error", "cuda_error_nvlink_uncorrectable", "cudaerrornvlinkuncorrectable"}, false},
	{fault, cause.NVLinkFault, "the NVLink fabric is not up", []string{
		"system not yet initialized", "cuda_error_system_not_ready", "cudaerrorsystemnotready"}, true},
	{fault, cause.NICFault, "a NIC's port went down", []string{"async*event*port error", "async*event*port_err"}, true},
	{fault, cause.NICFault, "a NIC failed", []string{"async*event*local catastrophic error", "async*event*device_fatal"}, true},

	// This is one of the ways in which ibv_modify_qp fails, so it comes before the others.
	{startError, cause.NICUnavailable, "the pod has no RoCE address", []string{
		"ibv_modify_qp failed*local gid ::,", "ibv_modify_qp failed*no such device"}, false},

	{crash, cause.NotFinite, "a rank computed a NaN or an infinity", []string{
		"rank *unexpected result nan", "rank *unexpected result inf", "rank *unexpected result -inf", "rank *found nan in", "rank *found inf in"}, true},
	{crash, cause.NetworkError, "a NIC reported an error of its own", []string{
		"net/ib*async fatal event", "got completion from peer*ibv_wc_loc_", "got completion from peer*status=4 ", "got completion from peer*error 4,"}, true},
	{crash, cause.NetworkError, "RDMA failed between two nodes", []string{
		"net/ib*got completion", "transport retry count exceeded", "ucx*endpoint timeout", "net/ofi*completed with error",
		"ibv_modify_qp failed"}, false},
	// A peer's fault shows in these ways too.
	{crash, cause.ToolFailed, "a GPU kernel crashed", []string{
		"unspecified launch failure", "illegal memory access", "illegal instruction was encountered", "launch timed out",
		"invalid access of peer gpu memory"}, false},

	{startError, cause.DriverMismatch, "the image needs a newer driver", []string{
		"driver version is insufficient", "insufficient_driver", "insufficientdriver", "driver on your system is too old",
		"forward compatibility was attempted", "compat_not_supported_on_device", "compatnotsupportedondevice",
		"compiled with an unsupported toolchain", "unsupported_ptx_version", "requires a newer cuda driver",
		"error: this container was built for nvidia driver", "compatibility mode is unavailable", "unsatisfied condition: cuda>="}, false},
	{startError, cause.DriverMismatch, "the driver's libraries and its kernel module differ", []string{
		"unsupported display driver / cuda driver", "system_driver_mismatch", "driver/library version mismatch"}, false},
	{startError, cause.IMEXMissing, "the pods have no working IMEX channel", []string{
		"mnnvl*is available but not", "check the imex", "no imex channel", "imex channel not found", "cuda failure 800 ",
		"cuda_error_not_permitted", "cudaerrornotpermitted", "cuda failure*'operation not permitted'", "cuda error: operation not permitted\n"}, false},
	{startError, cause.NICUnavailable, "RDMA could not pin memory, which usually means a low memlock limit", []string{
		"ibv_create_*cannot allocate memory", "ibv_reg_*cannot allocate memory"}, false},
	{startError, cause.NotStarted, "the image was not built for this GPU", []string{"no kernel image is available"}, false},

	{symptom, cause.GPUUnusable, "CUDA could not open a GPU", []string{
		"no cuda-capable device", "cuda_error_no_device", "no cuda gpus are available", "busy or unavailable",
		"test cuda failure*invalid device ordinal", "cuda error: invalid device ordinal", "cuda driver initialization failed"}, true},
	{symptom, cause.ToolFailed, "CUDA failed", []string{"cuda error: ", "cuda out of memory", "nccl warn cuda failure"}, false},
	{symptom, cause.ToolFailed, "a collective timed out", []string{"watchdog caught collective operation timeout"}, false},

	{launchError, cause.NotStarted, "mpirun had too few slots", []string{"there are not enough slots available"}, false},
	{launchError, cause.NotStarted, "mpirun could not start the program", []string{
		"unable to launch the specified application", "unable to find the specified executable",
		"unable to reliably start one or more daemons", "has detected an attempt to run as root"}, false},
	{launchError, cause.MPIFailed, "MPI found no UCX transport", []string{"ucx*no usable transports", "pml ucx cannot be selected"}, false},
	{launchError, cause.MPIFailed, "MPI could not start", []string{
		"error occurred in mpi_init", "mpi_init failed", "mpi_init has failed", "before mpi_init completed", "fatal error in*mpi_init",
		"no components were able to be opened", "ucx*error*destination is unreachable", "failed to create ucp"}, false},
	{launchError, cause.NotStarted, "a library is missing", []string{
		"error while loading shared libraries", "error: *cannot open shared object file", "symbol lookup error", "version `glibc*not found",
		"modulenotfounderror: ", "importerror: ", "python*: no module named"}, false},
	{launchError, cause.NotStarted, "a program is missing or cannot be run", []string{
		"command not found", ": not found\n", "sh: *: no such file or directory", "sh: *: permission denied", "sh: *cannot open",
		"env: *: no such file or directory", "exec *: no such file or directory", "executable file not found", "exec format error",
		"cannot execute", ": line *: no such file or directory", ": line *: permission denied",
		"python*: can't open file"}, false},
	{launchError, cause.NotStarted, "the command is wrong", []string{
		"sh: *syntax error", "sh: *bad substitution", "sh: *unexpected eof", "error: unrecognized arguments"}, false},
}

// signOf returns nil for a line that shows nothing.
func signOf(text string) *sign {
	text = strings.ToLower(text) + "\n"
	for i := range knownSigns {
		// A device's file that is missing may be a device that is.
		if knownSigns[i].weight == launchError && (strings.Contains(text, "/dev/") || strings.Contains(text, "/sys/")) {
			break
		}
		if slices.ContainsFunc(knownSigns[i].phrases, func(phrase string) bool { return hasPhrase(text, phrase) }) {
			return &knownSigns[i]
		}
	}
	return nil
}

func hasPhrase(text, phrase string) bool {
	for piece := range strings.SplitSeq(phrase, "*") {
		var found bool
		if _, text, found = strings.Cut(text, piece); !found {
			return false
		}
	}
	return true
}

// KnownError reports whether a line is a message of CUDA or NCCL that a watch explains.
func KnownError(text string) bool {
	s := signOf(text)
	return s != nil && s.weight != launchError
}

// CodeOf returns what a known message stands for, and whether it proves a fault in any log.
func CodeOf(text string) (code cause.Code, isFault bool) {
	if s := signOf(text); s != nil {
		return s.code, s.weight == fault
	}
	return "", false
}
