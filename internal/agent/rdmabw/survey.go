package rdmabw

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/perftest"
	"github.com/seatrial/seatrial/internal/evidence/rdma"
	"github.com/seatrial/seatrial/platforms/gpus"
)

// survey is what a pod has to test.
type survey struct {
	NICs []port
	// Absent counts the rails that the node should have beside those.
	Absent int
	// Obstacle keeps the whole node from being tested.
	Obstacle cause.Cause `json:",omitzero"`
}

type port struct {
	rdma.Rail
	// Server is the TCP port at which the tool awaits its client.
	Server   int
	Obstacle cause.Cause `json:",omitzero"`
}

// load fills an 800 Gb/s port from one core.
var load = []string{"-s", "1048576", "-q", "4", "-F", "--report_gbits"}

func (w *worker) survey(ctx context.Context) survey {
	ctx, cancel := context.WithTimeout(ctx, w.Patience+meeting/2)
	defer cancel()
	// It exits 1 after its help.
	help, err := w.run(ctx, tool, "--help")
	if errors.Is(err, exec.ErrNotFound) {
		return survey{Obstacle: cause.New(cause.NotStarted, "the image has no %s; %s has it", tool, perftest.Image)}
	} else if !strings.Contains(string(help), "--report_gbits") {
		return survey{Obstacle: cause.New(cause.NotStarted, "%s does not start: %s", tool, evidence.Clip(string(help), 150))}
	}
	model, addresses, err := w.listGPUs(ctx)
	if err != nil {
		return survey{Obstacle: cause.Of(err, cause.NotStarted)}
	}
	design := rdma.Design{Model: model, GPUs: max(len(addresses), rdma.TrayGPUs), Requested: w.Rails}
	rails, absent := rdma.Rails(filepath.Join(w.Sys, "class/infiniband"), strings.Fields(w.getenv("SEATRIAL_IGNORE_PORTS")), design)
	if len(rails) == 0 {
		return survey{Obstacle: cause.New(cause.NoActivePort, "no RDMA port is active for the GPUs")}
	}
	paths, err := pci(w.Sys).pair(model, addresses, rails)
	if err != nil {
		return survey{Obstacle: cause.Of(err, cause.GPUUntestable)}
	}
	found := survey{Absent: absent}
	for i, rail := range rails {
		flags, obstacle := w.flagsFor(rail, paths[i], string(help))
		found.NICs, w.flags = append(found.NICs, port{rail, w.ServerPort + i, obstacle}), append(w.flags, flags)
		fmt.Fprintf(w.Log, "%s at %s is %s at %v Gb/s, and serves the GPU at %s\n", rail.ID, rail.Address, rail.State, rail.Gbps, paths[i].gpu)
	}
	return found
}

// gpuRow drops the four zeros that nvidia-smi has more than the kernel.
var gpuRow = regexp.MustCompile(`(?m)^(.+), (?:0000)?([[:xdigit:]]{4,8}:[[:xdigit:]]{2}:[[:xdigit:]]{2}\.\d)\s*$`)

// listGPUs gives the PCI addresses of the pod's GPUs, in order.
func (w *worker) listGPUs(ctx context.Context) (model gpus.Model, addresses []string, err error) {
	listed, err := w.run(ctx, "nvidia-smi", "--query-gpu=name,gpu_bus_id", "--format=csv")
	rows := gpuRow.FindAllStringSubmatch(string(listed), -1)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return model, nil, errors.New("the pod has no nvidia-smi; check its runtimeClassName")
	case err != nil || rows == nil:
		return model, nil, cause.New(cause.GPUUnresponsive, "nvidia-smi listed no GPU: %s", evidence.Clip(string(listed), 120))
	}
	for _, row := range rows {
		addresses = append(addresses, strings.ToLower(row[2]))
	}
	slices.Sort(addresses)
	model, named := gpus.OfProduct(rows[0][1])
	if !named {
		model, _ = gpus.OfType(w.GPU)
	}
	return model, addresses, nil
}

func (w *worker) flagsFor(rail rdma.Rail, path path, help string) (flags []string, obstacle cause.Cause) {
	flags = slices.Concat([]string{"-d", rail.Device, "-i", strconv.Itoa(rail.Port), "-D", strconv.Itoa(w.seconds)}, load, []string{"--use_cuda_bus_id=" + path.gpu})
	if _, err := os.Stat(filepath.Join(w.Sys, "module/nvidia_peermem")); err != nil || path.dataDirect {
		flags = append(flags, "--use_cuda_dmabuf")
	}
	if path.dataDirect {
		flags = append(flags, "--use_data_direct")
	}
	if strings.Contains(w.Members[w.Own].Address, ":") {
		flags = append(flags, "--ipv6-addr")
	}
	// A site's lossless traffic class is wherever NCCL's goes.
	for _, same := range [][2]string{{"NCCL_IB_TC", "--tclass="}, {"NCCL_IB_SL", "--sl="}} {
		if value, err := strconv.ParseUint(w.getenv(same[0]), 10, 8); err == nil {
			flags = append(flags, fmt.Sprint(same[1], value))
		}
	}
	for _, flag := range flags {
		if name, _, _ := strings.Cut(flag, "="); strings.HasPrefix(name, "--") && !strings.Contains(help, name) {
			return nil, cause.New(cause.NotStarted, "the image's %s lacks %s; %s has it", tool, name, perftest.Image)
		}
	}
	if !rail.Ethernet {
		return flags, obstacle
	}
	index, found := w.gidOf(rail)
	if !found {
		return nil, cause.New(cause.NICUnavailable, "%s has no RoCE v2 address in the pod; set nicNetwork or hostNetwork", rail.ID)
	}
	return append(flags, "-x", strconv.Itoa(index)), obstacle
}

// gidOf finds a RoCE v2 address that can be routed: NCCL's if that is one, or else IPv4 before IPv6.
func (w *worker) gidOf(rail rdma.Rail) (index int, found bool) {
	folder := filepath.Join(w.Sys, "class/infiniband", rail.Device, "ports", strconv.Itoa(rail.Port))
	entries, _ := os.ReadDir(filepath.Join(folder, "gids"))
	var v4, v6 []int
	for _, entry := range entries {
		gid, err := netip.ParseAddr(read(folder, "gids", entry.Name()))
		switch {
		case err != nil || !gid.IsGlobalUnicast() && !gid.Is4In6() || read(folder, "gid_attrs/types", entry.Name()) != "RoCE v2":
		case entry.Name() == w.getenv("NCCL_IB_GID_INDEX"):
			return evidence.Integer(entry.Name()), true
		case gid.Is4In6():
			v4 = append(v4, evidence.Integer(entry.Name()))
		default:
			v6 = append(v6, evidence.Integer(entry.Name()))
		}
	}
	for _, usable := range [][]int{v4, v6} {
		if usable != nil {
			return slices.Min(usable), true
		}
	}
	return 0, false
}

// read is empty for a file of sysfs that is missing or refuses.
func read(path ...string) string {
	content, _ := os.ReadFile(filepath.Join(path...))
	return strings.TrimSpace(string(content))
}
