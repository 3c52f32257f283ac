package kernel

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
)

// role is what a message does to a log's account.
type role int

const (
	// judged is weighed by its rule.
	judged role = iota
	// aside only adds to the message before it, for a vendor to read.
	aside
	// namesGPU and namesSerial come before a GPU's first Xid.
	namesGPU
	namesSerial
	// opensNotice begins a message of several lines, of which only this one has the address.
	opensNotice
	linkDown
	linkUp
)

// message is what a recognised line says.
type message struct {
	role role
	rule
	part cause.Part
	// label is what the kernel calls it, such as Xid 48, and quote the telling part of the line.
	label, quote string
	isXid        bool
}

const (
	pciDevice   = `[0-9a-fA-F]{4,8}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}`
	pciFunction = pciDevice + `\.[0-7]`
)

// A process chooses its name, of up to 15 bytes. So that it can neither forge nor hide anything, a pattern is anchored or longer than that.
var (
	// Without its comma, an Xid 119 that was cut would read as an application's 11.
	xidLine = regexp.MustCompile(`^NVRM: Xid \((?:PCI:)?(` + pciDevice + `)(?:\.\d)?(?: GPU-C?I:\w+)*\): (\d{1,9}),\s*(.*)`)
	// brokenXid asks for more than the 15 bytes of a process's name, or for the line's end.
	brokenXid   = regexp.MustCompile(`^NVRM: Xid(?:.{0,6}$| \((?:PCI:\w|\w{4}:\w|[^)]{4,}\): \d))`)
	process     = regexp.MustCompile(`^pid=[^,]*, (?:name=[^,]*, )?`)
	nvlinkText  = regexp.MustCompile(`(\w+) +(Fatal|Nonfatal) +XC[01] +i([01]) +Link +(-?\d{1,3}) +\(0x([0-9a-fA-F]{1,8}) +0x([0-9a-fA-F]{1,8})(?: +0x[0-9a-fA-F]+)*\)`)
	lastZeros   = regexp.MustCompile(`( +0x0+)+\)$`)
	olderLink   = regexp.MustCompile(`error detected on link (\d{1,3}) ?\(`)
	recoverText = regexp.MustCompile(`GPU recovery action changed from 0x\w+ \([^)]*\) to 0x([0-9a-fA-F]{1,4}) \([^)]*\)`)

	gpuLine     = regexp.MustCompile(`^NVRM: GPU at (?:PCI:)?(` + pciDevice + `): (GPU-[0-9a-f-]{36})`)
	serialLine  = regexp.MustCompile(`^NVRM: GPU Board Serial Number: (\w{1,32})`)
	lostLine    = regexp.MustCompile(`^NVRM: GPU (?:at )?(?:PCI:)?(` + pciDevice + `)(?:\.\d)?(?:: GPU)? has fallen off the bus`)
	noticeLine  = regexp.MustCompile(`^NVRM: The NVIDIA GPU (` + pciDevice + `)`)
	sxidLine    = regexp.MustCompile(`^(?:nvidia-nvswitch(\d{1,3}): )?SXid \(PCI:(` + pciFunction + `)\): (\d{1,9}), ((Fatal|Non-fatal), (?:Link (\d{1,3}) )?.*|(?:Severity|Data) .*)`)
	sxidOpening = regexp.MustCompile(`^nvidia-nvswitch\d+: SXid`)
	deviceLine  = regexp.MustCompile(`^([\w-]+) (` + pciFunction + `)(?: ([\w.-]{1,15}))?: +(.*)`)
)

const lostNotice = "fallen off the bus and is not responding"

// marks is a cheap test: every message that is recognised has one.
var marks = []string{"NVRM: ", "SXid", mlx5, "PCIe Bus Error", "DPC: ", "[Hardware Error]", "EDAC MC"}

func isMarked(text string) bool {
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(text, mark) })
}

// recognise reads a message of the kernel, without its priority and time.
func recognise(text string) (message, bool) {
	if !isMarked(text) {
		return message{}, false
	}
	if strings.HasPrefix(text, "NVRM: ") {
		return ofGPU(text)
	}
	if m := sxidLine.FindStringSubmatch(text); m != nil {
		return ofSwitch(m), true
	}
	if sxidOpening.MatchString(text) {
		return message{rule: unreadable, quote: text}, true
	}
	if m := deviceLine.FindStringSubmatch(text); m != nil {
		return ofDevice(m[1], strings.ToLower(m[2]), m[3], m[4])
	}
	for _, host := range hostMessages {
		if host.pattern.MatchString(text) {
			return message{rule: host.rule, part: cause.Part{Kind: cause.Host}, quote: text}, true
		}
	}
	return message{}, false
}

func gpuAt(address string) cause.Part {
	return cause.Part{Kind: cause.GPU, Address: strings.ToLower(address)}
}

func ofGPU(text string) (message, bool) {
	if m := xidLine.FindStringSubmatch(text); m != nil {
		return ofXid(gpuAt(m[1]), evidence.Integer(m[2]), m[3]), true
	}
	if brokenXid.MatchString(text) {
		return message{rule: unreadable, quote: text, isXid: true}, true
	}
	if m := gpuLine.FindStringSubmatch(text); m != nil {
		gpu := gpuAt(m[1])
		gpu.UUID = m[2]
		return message{role: namesGPU, part: gpu}, true
	}
	if m := serialLine.FindStringSubmatch(text); m != nil {
		return message{role: namesSerial, part: cause.Part{Serial: m[1]}}, true
	}
	if m := lostLine.FindStringSubmatch(text); m != nil {
		return message{rule: lostGPU, part: gpuAt(m[1]), quote: text}, true
	}
	// /dev/kmsg has the notice's lines in one record.
	address := evidence.Captured(noticeLine.FindStringSubmatch(text))
	switch {
	case strings.HasPrefix(text, "NVRM: "+lostNotice), address != "" && strings.Contains(text, lostNotice):
		return message{rule: lostGPU, part: gpuAt(address), quote: lostNotice}, true
	case address != "":
		return message{role: opensNotice, part: gpuAt(address)}, true
	}
	return message{role: aside}, strings.HasPrefix(text, "NVRM: (PCI ID: ")
}

func (table numbered) findOr(number int, otherwise rule) rule {
	for _, row := range table {
		if slices.Contains(row.numbers, number) {
			return row.rule
		}
	}
	return otherwise
}

func ofXid(gpu cause.Part, xid int, text string) message {
	found := message{rule: unreadable, part: gpu, label: "Xid " + strconv.Itoa(xid), quote: text, isXid: true}
	link := ""
	switch {
	case xid >= firstNVLinkXid && xid <= lastNVLinkXid:
		if m := nvlinkText.FindStringSubmatch(text); m != nil {
			found.rule = nvlinkEvent{xid, m[1], m[2] == "Fatal", m[3] == "1", hex(m[5]), hex(m[6])}.rule()
			found.quote, link = lastZeros.ReplaceAllString(m[0], ")"), m[4]
		}
	case xid == recoveryXid:
		if m := recoverText.FindStringSubmatch(text); m != nil {
			found.rule, found.quote = recoveryActions.findOr(int(hex(m[1])), needsReset), m[0]
		}
	default:
		found.rule = xids.findOr(xid, unknownXid)
		// Which process it was matters only if it may be to blame.
		if found.code != "" {
			found.quote = process.ReplaceAllString(text, "")
		}
		if found.code == cause.NVLinkErrors {
			link = evidence.Captured(olderLink.FindStringSubmatch(text))
		}
	}
	if number, err := strconv.Atoi(link); err == nil && number >= 0 && found.code != cause.GPUNeedsReset {
		found.part.Kind, found.part.ID = cause.NVLink, strconv.Itoa(number)
	}
	return found
}

func hex(digits string) uint64 {
	value, _ := strconv.ParseUint(digits, 16, 32)
	return value
}

// nvlinkEvent is an Xid of NVLink 5.
type nvlinkEvent struct {
	xid             int
	unit            string
	fatal, injected bool
	info, status    uint64
}

func (e nvlinkEvent) rule() rule {
	if e.fatal && e.injected {
		return injected
	}
	if reason := int(e.info >> 20 & 63); e.fatal && e.xid == linkDownXid && (reason == 0 || strings.HasPrefix(e.unit, "NETIR_LINK")) {
		return linkDownReasons.findOr(reason, fatalNVLink)
	}
	for _, row := range nvlinkEvents {
		if row.fatal == e.fatal && strings.HasPrefix(e.unit, row.unit) && (row.status == 0 || row.status&e.status != 0) {
			return row.rule
		}
	}
	return unreadable
}

func ofSwitch(m []string) message {
	number, address, code, text, severity, link := m[1], m[2], m[3], m[4], m[5], m[6]
	found := message{part: cause.Part{Kind: cause.Switch, ID: number, Address: strings.ToLower(address)}, label: "SXid " + code, quote: text}
	switch severity {
	case "Fatal":
		found.rule = fatalSXid
		if link != "" {
			found.meaning += " on link " + link
		}
	case "Non-fatal":
		found.rule = nonFatalSXid
	default:
		found.role = aside
	}
	return found
}

var partOfDriver = map[string]cause.PartKind{"nvidia": cause.GPU, mlx5: cause.NIC, "nvme": cause.Disk, "nvidia-nvswitch": cause.Switch}

func ofDevice(driver, address, name, text string) (message, bool) {
	found := message{part: cause.Part{Kind: cmp.Or(partOfDriver[driver], cause.Host), ID: name, Address: address}, quote: text}
	if found.part.Kind == cause.GPU {
		found.part.Address, _, _ = strings.Cut(address, ".")
	}
	switch {
	case driver == mlx5 && text == "Link down":
		found.role = linkDown
		return found, true
	case driver == mlx5 && text == "Link up":
		found.role = linkUp
		return found, true
	}
	for _, row := range deviceMessages {
		if (row.driver == "" || row.driver == driver) && row.pattern.MatchString(text) {
			found.rule = row.rule
			return found, true
		}
	}
	return message{}, false
}
