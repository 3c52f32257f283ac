package rdmabw

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence/cause"
	"github.com/seatrial/seatrial/internal/evidence/perftest"
)

func (s sysfs) worker(path string, env ...string) *worker {
	return &worker{seconds: 10, Pod: Pod{
		Gang: Gang{Members: []Member{{Address: "127.0.0.1"}}, GPU: "gb200"}, Sys: s.root, Log: io.Discard, Patience: time.Minute,
		Env: append(env, "PATH="+path, "SEATRIAL_NODE=node1"),
	}}
}

// pairs gives each NIC with its flags from the GPU's on.
func (s sysfs) pairs(smi string, env ...string) (lines []string) {
	w := s.worker(smi+":"+standIns(s.t), env...)
	found := w.survey(s.t.Context())
	require.Zero(s.t, found.Obstacle)
	for i, p := range found.NICs {
		_, rest, _ := strings.Cut(strings.Join(w.flags[i], " "), "bus_id=")
		lines = append(lines, p.Device+" "+strings.ReplaceAll(rest, "--use_", "")+string(p.Obstacle.Code))
	}
	return lines
}

func (s sysfs) device(bridges, address, alias string) {
	s.write("devices/"+bridges+"/"+address+"/modalias", alias)
	s.link("bus/pci/devices/"+address, "devices/"+bridges+"/"+address)
}

const gpuAlias = "pci:v000010DEd00002330sv000010DEsd000016C1bc03sc02i00"

func TestGB300IsCrossed(t *testing.T) {
	s, listed := gb300(t), smi(t, "NVIDIA GB300", trayGPUs...)
	s.write("module/nvidia_peermem/version", "580")
	const direct = ":06:00.0 cuda_dmabuf data_direct"
	assert.Equal(t, []string{"mlx5_0 0009" + direct, "mlx5_1 0008" + direct, "mlx5_2 0019" + direct, "mlx5_3 0018" + direct}, s.pairs(listed))
	assert.Equal(t, []string{"mlx5_1 0008" + direct, "mlx5_2 0019" + direct, "mlx5_3 0018" + direct}, s.pairs(listed, "SEATRIAL_IGNORE_PORTS=mlx5_0"))
}

func TestGB200IsStraightWhateverTheNames(t *testing.T) {
	s := sysfs{t, t.TempDir()}
	for i, name := range []string{"ibp3s0", "ibP2p3s0", "ibP16p3s0", "ibP18p3s0"} {
		s.adapter(name, "MT4129", trayDomains[i]+":03:00.0", "InfiniBand", 1, 400)
	}
	s.write("module/nvidia_peermem/version", "580")
	assert.Equal(t, []string{"ibp3s0 0008:06:00.0", "ibP2p3s0 0009:06:00.0", "ibP16p3s0 0018:06:00.0", "ibP18p3s0 0019:06:00.0"}, s.pairs(smi(t, "NVIDIA Graphics Device", trayGPUs...)))
}

func TestDataDirectsFunctionOverrulesTheTable(t *testing.T) {
	s := gb300(t)
	for i, gpu := range trayGPUs {
		nic, twin, vpd := trayDomains[3-i]+":03:00.0", gpu[:4]+":03:00.0", fmt.Sprint("\x82\x03\x00CX8\x90\x0c\x00PN\x02abV3\x04uid", i, "\x78")
		s.device("pci"+gpu[:4]+"/switch", gpu, gpuAlias)
		s.device("pci"+gpu[:4]+"/switch", twin, dataDirectFunction+"sv0")
		s.device("pci"+nic[:4], nic, "pci:v000015B3d00001023")
		s.write("bus/pci/devices/"+twin+"/vpd", vpd)
		s.write("bus/pci/devices/"+nic+"/vpd", vpd)
	}
	for i, line := range s.pairs(smi(t, "NVIDIA GB300", trayGPUs...)) {
		assert.Equal(t, fmt.Sprint("mlx5_", i, " ", trayGPUs[3-i], " cuda_dmabuf data_direct"), line)
	}
}

func TestAPCIeTreePairsByBridgeAndRoCEFindsItsGID(t *testing.T) {
	s := sysfs{t, t.TempDir()}
	gpus := []string{"0000:1b:00.0", "0000:43:00.0", "0000:52:00.0", "0000:61:00.0"}
	for i, bridge := range []string{"b", "a", "a", "c"} {
		name, address := fmt.Sprint("mlx5_", i), fmt.Sprintf("0000:%d0:00.0", i+1)
		s.device("pci0000/"+bridge, address, "pci:v000015B3d00001021")
		s.device("pci0000/"+"aacb"[i:i+1], gpus[i], gpuAlias)
		s.adapter(name, "MT4129", address, "Ethernet", 1, 400)
		const local, v6, v4 = "fe80:0000:0000:0000:0000:0000:0000:0001", "fd00:0000:0000:0000:0000:0000:0000:0001", "0000:0000:0000:0000:0000:ffff:0a00:0001"
		for index, gid := range []string{local, local, v6, v6, v4, v4}[:[]int{6, 6, 4, 2}[i]] {
			s.write(fmt.Sprint("class/infiniband/", name, "/ports/1/gids/", index), gid)
			s.write(fmt.Sprint("class/infiniband/", name, "/ports/1/gid_attrs/types/", index), []string{"IB/RoCE v1", "RoCE v2"}[index%2])
		}
	}
	listed := smi(t, "NVIDIA H100 80GB HBM3", gpus...)
	assert.Equal(t, []string{
		"mlx5_0 0000:61:00.0 cuda_dmabuf -x 5", "mlx5_1 0000:1b:00.0 cuda_dmabuf -x 5", "mlx5_2 0000:43:00.0 cuda_dmabuf -x 3", "mlx5_3 nic-unavailable",
	}, s.pairs(listed, "NCCL_IB_GID_INDEX=1"))
	assert.Equal(t, "mlx5_0 0000:61:00.0 cuda_dmabuf --tclass=41 -x 3", s.pairs(listed, "NCCL_IB_GID_INDEX=3", "NCCL_IB_TC=41")[0])

	few := s.worker(smi(t, "NVIDIA H100", gpus[:2]...) + ":" + standIns(t)).survey(t.Context())
	assert.Equal(t, cause.GPUUntestable, few.Obstacle.Code)
}

func TestAToolThatFallsShortNamesTheImage(t *testing.T) {
	s, listed := gb300(t), smi(t, "NVIDIA GB300", trayGPUs...)
	missing := s.worker(listed).survey(t.Context()).Obstacle
	old := s.worker(listed+":"+standIns(t), "STANDIN_FAULTS=old-perftest@node1").survey(t.Context()).NICs[0].Obstacle
	for _, c := range []cause.Cause{missing, old} {
		assert.Equal(t, cause.Setup, c.Blame)
		assert.Contains(t, c.Detail, perftest.Image)
	}
	assert.Contains(t, old.Detail, "lacks --use_data_direct")
	entry, err := os.ReadFile("../../../catalog/network.yaml")
	require.NoError(t, err)
	assert.Contains(t, string(entry), "image: "+perftest.Image+"\n")
}

// `make test-perftest` runs this. A distribution's build has no CUDA, and this machine no NIC.
func TestTheRealProgram(t *testing.T) {
	if os.Getenv("REAL_PERFTEST") == "" {
		t.Skip("`make test-perftest` runs it")
	}
	program, err := exec.LookPath(tool)
	require.NoError(t, err)
	s, listed := gb300(t), smi(t, "NVIDIA GB300", trayGPUs...)
	imitated := s.worker(listed+":"+standIns(t), "NCCL_IB_TC=41", "NCCL_IB_SL=0")
	imitated.survey(t.Context())
	w := s.worker(listed + ":" + filepath.Dir(program))
	assert.Contains(t, w.survey(t.Context()).NICs[0].Obstacle.Detail, "lacks --use_cuda_bus_id")

	known := []string{"-x", "3"}
	for _, flag := range imitated.flags[0] {
		if !strings.HasPrefix(flag, "--use_") {
			known = append(known, strings.Replace(flag, "mlx5_0", "absent", 1))
		}
	}
	// It looks for its device only once it has accepted every flag.
	w.flags = [][]string{known, imitated.flags[0]}
	assert.Equal(t, cause.NICUnavailable, w.serve(t.Context(), job{Port: 29402}).Error.Code)
	assert.Equal(t, cause.NICUnavailable, w.send(t.Context(), job{Port: 29402, Address: "127.0.0.1"}).Error.Code)
	assert.Equal(t, cause.NotStarted, w.serve(t.Context(), job{NIC: 1, Port: 29402}).Error.Code)
}
