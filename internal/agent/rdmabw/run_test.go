package rdmabw

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/evidence"
	"github.com/seatrial/seatrial/internal/evidence/perftest"
	"github.com/seatrial/seatrial/internal/test/parsertest"
)

// sysfs is a tree that a test builds.
type sysfs struct {
	t    *testing.T
	root string
}

func (s sysfs) write(path, content string) {
	path = filepath.Join(s.root, path)
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(s.t, os.WriteFile(path, []byte(content+"\n"), 0o755))
}

func (s sysfs) link(path, target string) {
	path = filepath.Join(s.root, path)
	require.NoError(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(s.t, os.Symlink(filepath.Join(s.root, target), path))
}

func (s sysfs) adapter(name, kind, address, layer string, ports, gbps int) {
	for port := 1; port <= ports; port++ {
		for file, content := range map[string]string{"link_layer": layer, "state": "4: ACTIVE", "rate": fmt.Sprint(gbps, " Gb/sec (4X)")} {
			s.write(fmt.Sprintf("class/infiniband/%s/ports/%d/%s", name, port, file), content)
		}
	}
	s.write("class/infiniband/"+name+"/hca_type", kind)
	s.link("class/infiniband/"+name+"/device", "bus/pci/devices/"+address)
}

// gb300 has four rails, their planes and a front end.
func gb300(t *testing.T) sysfs {
	s := sysfs{t, t.TempDir()}
	for i, domain := range trayDomains {
		s.adapter(fmt.Sprint("mlx5_", i), "MT4131", domain+":03:00.0", "InfiniBand", 1, 800)
		s.adapter(fmt.Sprint("smi", i), "MT4131", domain+":03:00.0", "InfiniBand", 4, 200)
	}
	s.adapter("mlx5_4", "MT41692", "0016:03:00.0", "Ethernet", 1, 400)
	return s
}

// smi lists GPUs as nvidia-smi does, and returns its folder.
func smi(t *testing.T, name string, addresses ...string) string {
	bin, script := sysfs{t, t.TempDir()}, "#!/bin/sh\necho name, pci.bus_id"
	for _, address := range addresses {
		script += "\necho " + name + ", 0000" + strings.ToUpper(address)
	}
	bin.write("nvidia-smi", script)
	return bin.root
}

var trayGPUs = []string{"0008:06:00.0", "0009:06:00.0", "0018:06:00.0", "0019:06:00.0"}

func standIns(t *testing.T) string {
	folder, err := filepath.Abs("../../test/e2e/standin/tools")
	require.NoError(t, err)
	return folder + ":" + os.Getenv("PATH")
}

// runGang runs a pod for each tray, on loopback addresses, with the lab's stand-in for the tool.
func runGang(t *testing.T, racks []int, faults string, patience time.Duration) verdict {
	if _, err := exec.LookPath("busybox"); err != nil || runtime.GOOS != "linux" {
		t.Skip("the stand-in needs busybox, and the pods need Linux's loopback addresses")
	}
	// It is here only for its certificate and a free port.
	server := httptest.NewTLSServer(nil)
	server.Close()
	config := &tls.Config{Certificates: server.TLS.Certificates, InsecureSkipVerify: true} // the agent's tests cover the key
	gang := Gang{Timeout: time.Hour}
	for rack, size := range racks {
		for range size {
			n := len(gang.Members) + 1
			gang.Members = append(gang.Members, Member{Node: fmt.Sprint("node", n), Address: fmt.Sprint("127.0.0.", n), Rack: string(rune('a' + rack))})
		}
	}
	sys, path, logs := gb300(t).root, smi(t, "NVIDIA GB300", trayGPUs...)+":"+standIns(t), make([]bytes.Buffer, len(gang.Members))
	var pods sync.WaitGroup
	for i, member := range gang.Members {
		gang.Own = i
		pod := Pod{
			Gang: gang, TLS: config, Port: server.Listener.Addr().(*net.TCPAddr).Port, ServerPort: 20000 + os.Getpid()%100*100 + 4*i, Sys: sys, Log: &logs[i], Patience: patience,
			Env: []string{"PATH=" + path, "SEATRIAL_NODE=" + member.Node, "STANDIN_FAULTS=" + faults},
		}
		pods.Go(func() { assert.NoError(t, Run(t.Context(), pod, []string{"--min-percent", "90", "--seconds", "1"})) })
	}
	pods.Wait()
	found := verdict{logs: map[string]evidence.Evidence{}}
	for i, member := range gang.Members {
		found.logs[member.Node] = parsertest.Judge(t, perftest.Format, evidence.Want{}, logs[i].String())
		found.causes = found.causes.With(found.logs[member.Node].Causes...)
	}
	return found
}

func TestWithTheStandIn(t *testing.T) {
	on := func(fault string, nodes int) (faults string) {
		for n := range nodes {
			faults += fmt.Sprint(" ", fault, "@node", n+1)
		}
		return faults
	}
	for _, c := range []struct {
		name   string
		racks  []int
		faults string
		want   []string
	}{
		{"loopback", []int{1}, "cable1@node1", nil},
		{"one NIC of 18 trays", []int{18}, "cable1@node7", []string{"nic-slow node7 nic mlx5_1/1"}},
		{"two neighbours of 18 trays", []int{18}, "nic1@node7 dead1@node8", []string{"nic-fault node8 nic mlx5_1/1", "nic-slow node7 nic mlx5_1/1"}},
		{"a rail", []int{5}, on("cable2", 5), []string{"fabric-slow switch rail 2"}},
		{"a NIC of two trays", []int{2}, "nic1@node2", []string{"nic-slow node2 nic mlx5_1/1"}},
		{"several racks", []int{2, 3, 2}, "cable3@node4", []string{"nic-slow node4 nic mlx5_3/1"}},
		{"all at half speed", []int{1, 1}, on("nic0", 2) + on("nic1", 2) + on("nic2", 2) + on("nic3", 2), []string{"too-slow"}},
		{"no Data Direct", []int{2}, on("old-perftest", 2), []string{"not-started"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			v := runGang(t, c.racks, c.faults, time.Minute)
			assert.Equal(t, c.want, v.places(), v.causes.String())
			if !slices.Contains(c.want, "not-started") && c.name != "all at half speed" {
				assert.Equal(t, evidence.PartValue{Metric: perftest.MetricGbps, Part: v.logs["node1"].Parts[0].Part, Value: 776, Model: "MT4131"}, v.logs["node1"].Parts[0])
			}
		})
	}
}

func TestAHungPairCostsOnlyThatPair(t *testing.T) {
	v := runGang(t, []int{2}, "hang2@node2", 3*time.Second)
	assert.Equal(t, []string{"nic-fault node2 nic mlx5_2/1"}, v.places())
	assert.Contains(t, v.causes.String(), "no result within 4s")
	assert.Len(t, v.logs["node2"].Parts, 8)
}
