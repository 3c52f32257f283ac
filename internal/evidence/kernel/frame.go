package kernel

import (
	"regexp"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
)

// writer is who wrote a line of a saved log, as far as what stands before the message tells.
type writer int

const (
	unknownWriter writer = iota
	theKernel
	userSpace
)

const (
	// uptime has too few digits for a Unix time, with which UCX begins its lines.
	uptime  = `\[ *\d{1,9}\.\d{3,9}(?: < *\d+\.\d+>)?\]`
	isoDate = `\d{4}-\d\d-\d\d`
	clock   = `\d\d:\d\d:\d\d`
)

var (
	// priority is the first thing on a line of /dev/kmsg, dmesg -r, dmesg -x and talosctl dmesg.
	priority = regexp.MustCompile(`^(?:(\d{1,4}),\d+,\d+,[-+c][^;]*;|<(\d{1,4})>|(?:[\w.-]+: +)?(kern|user|daemon|syslog|auth|authpriv) *: *(?:emerg|alert|crit|err|warn|warning|notice|info|debug) *:) *`)
	// stamp is dmesg's time: as it is, and with -T in any language, -H or --time-format iso, and talosctl's. A caller may follow.
	stamp = regexp.MustCompile(`^(?:` + uptime + `|\[\S+ +\S+ +\d\d? ` + clock + ` \d{4}\]|\[\pL+ ?\d\d? \d\d:\d\d\]|\[ *\+\d+\.\d{6}\]|` +
		isoDate + `T` + clock + `,\d{6}[+-]\d\d:?\d\d|\[` + isoDate + `T[\d:.]+Z\]:)(?:\[ *[TC]\d+\])?(?: +|$)`)
	// header is the time, host and program of journalctl's short forms and of syslog's files.
	header = regexp.MustCompile(`^(?:\pL+\.? +\d\d? ` + clock + `(?:\.\d+)?|` + isoDate + `T` + clock + `(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?|\pL+ ` + isoDate + ` ` + clock + ` \S+|` +
		uptime + `|\d{10}\.\d{6}) (?:(?:[\w.-]+ )?(kernel)|[\w.-]+ [\w./@()-]+\[\d+\]):(?: +|$)`)

	// kernelWords tell a kernel log that has nothing before its messages, as from dmesg -t or journalctl -o cat.
	kernelWords = regexp.MustCompile(`^(?:Linux version \d|NVRM: |nvidia-(?:nvswitch\d|nvlink:|modeset:|uvm:|peermem )|IPv6: ADDRCONF|audit: type=\d|EXT4-fs \(|XFS \(|` +
		`[\w-]+ ` + pciFunction + `[: ])`)
	// opening finds a message behind a prefix of no known form, such as grep's file name. A command that looks for Xids is not one.
	opening = regexp.MustCompile(`NVRM: (?:Xid \(\w|[^X])|(?:nvidia-nvswitch\d+: )?SXid \(|[\w-]+ ` + pciFunction + `[: ]|(?:\{\d+\})?\[Hardware Error\]|EDAC MC`)
)

// unframe returns the message of a line.
func unframe(line string) (string, writer) {
	by := unknownWriter
	if m := priority.FindStringSubmatch(line); m != nil {
		line, by = line[len(m[0]):], theKernel
		if evidence.Integer(m[1]+m[2]) >= firstUserPriority || m[3] != "" && m[3] != "kern" {
			return line, userSpace
		}
	}
	if m := header.FindStringSubmatch(line); m != nil {
		line, by = line[len(m[0]):], theKernel
		if m[1] == "" {
			return line, userSpace
		}
	}
	if time := stamp.FindString(line); time != "" {
		line, by = line[len(time):], theKernel
	}
	return line, by
}

// The openings are those of the messages that can fail a log, without their numbers.
var (
	openings = []string{
		"NVRM: Xid", "NVRM: GPU at ", "NVRM: GPU Board Serial", "NVRM: GPU ::.: GPU has fallen", "NVRM: The NVIDIA GPU", "NVRM: (PCI ID", "NVRM: " + lostNotice,
		"nvidia-nvswitch: SXid", "mlx_core ", "pcieport ", "nvidia ::.: PCIe Bus", "nvidia ::.: AER: ", "EDAC MC", "{}[Hardware Error]", "[Hardware Error]",
	}
	numbers = regexp.MustCompile(`\b[0-9a-f]{4}:(?:[0-9a-f]{1,2}(?::[0-9a-f]{0,2})?)?|\d+`)
	letters = regexp.MustCompile(`\pL+`)
	figures = regexp.MustCompile(`[\d ]+`)
)

// mayOpenFault reports whether a message may be the first part of one that fails a log.
func mayOpenFault(text string) bool {
	if strings.HasPrefix(text, "[") && !strings.Contains(text, "]") {
		return true
	}
	text = numbers.ReplaceAllStringFunc(text, func(number string) string { return strings.Repeat(":", strings.Count(number, ":")) })
	for _, opening := range openings {
		if strings.HasPrefix(opening, text) || strings.HasPrefix(text, opening) {
			return true
		}
	}
	return false
}

// beginsLike reports whether a line may be the first part of a frame like that of an earlier line.
func beginsLike(line, frame string) bool {
	shape := func(text string) string { return figures.ReplaceAllString(letters.ReplaceAllString(text, "a"), "0") }
	return strings.HasPrefix(shape(frame), shape(line))
}
