package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/seatrial/seatrial/internal/agent/rdmabw"
	"github.com/seatrial/seatrial/internal/evidence/formats"
)

// gangFile is beside the agent's binary. A large gang would not fit in a variable.
const gangFile = "gang.json"

// tellDriver leaves the gang's members, addresses and racks for a command that pairs them itself.
func (a *agent) tellDriver() error {
	if format, _ := formats.Describe(a.Parser); !format.Drives(a.Command) {
		return nil
	}
	rackOf := map[string]string{}
	for rack, ranks := range a.Racks {
		for _, rank := range ranks {
			rackOf[a.Nodes[rank]] = rack
		}
	}
	gang := rdmabw.Gang{Own: a.nodeRank(), GPU: a.Want.GPU, Rails: a.Want.Rails, Timeout: a.Clock.Timeout.Duration()}
	for _, m := range a.gang.members {
		gang.Members = append(gang.Members, rdmabw.Member{Node: m.Node, Address: m.Address, Rack: rackOf[m.Node]})
	}
	encoded, _ := json.Marshal(gang) // plain data
	return os.WriteFile(filepath.Join(a.pod.dir, gangFile), encoded, 0o600)
}

// drive is the command of rdma-bandwidth. Its own errors prove nothing about the hardware.
func drive(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	pod := rdmabw.Pod{Port: Port + 1, ServerPort: Port + 2, Sys: "/sys", Env: os.Environ(), Log: os.Stdout, Patience: 45 * time.Second}
	encoded, err := os.ReadFile(filepath.Join(filepath.Dir(Binary), gangFile))
	if err != nil {
		err = fmt.Errorf("this command needs parser perftest: %w", err)
	} else if err = json.Unmarshal(encoded, &pod.Gang); err == nil && len(pod.Members) > 1 {
		pod.TLS, err = mutualTLS(KeyDir)
	}
	if err == nil {
		err = rdmabw.Run(ctx, pod, args)
	}
	if err != nil {
		fmt.Println(untestedPrefix + err.Error())
		return 1
	}
	return 0
}
