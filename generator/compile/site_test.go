package compile

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seatrial/seatrial/internal/plan"
)

func TestRailsShareTheNICs(t *testing.T) {
	for count, want := range map[string]string{"": "1", ", nicsPerNode: 1": "1", ", nicsPerNode: 4": "2", ", nicsPerNode: 0": ""} {
		check := mustCompile(t, "gpu: gb300, checks: [{use: nccl-loopback, nicResource: [a.io/x, a.io/y]"+count+"}]").Checks[0]
		limits := quantities(check.Workload.Resources.Limits)
		require.Equal(t, []string{want, want}, []string{limits["a.io/x"], limits["a.io/y"]}, count)
	}
}

func TestNetworksAreAttached(t *testing.T) {
	const annotated = "nicNetwork: [a, ns/b], annotations: {" + plan.NetworksAnnotation + ": "
	for settings, want := range map[string]string{
		"nicResource: [a.io/x, a.io/y], nicNetwork: [a, ns/b]": "a,ns/b",
		"nicResource: a.io/x, nicsPerNode: 2, nicNetwork: a":   "a,a",
		"nicNetwork: [a, b], nicsPerNode: 4":                   "a,a,b,b",
		"nicNetwork: [a, b], nicsPerNode: 0":                   "",
		annotated + "'store,a@net7'}":                          "store,a@net7,ns/b",
		annotated + `'[{"name":"a","mac":"m"}]'}`:              `[{"name":"a","mac":"m"},{"name":"b","namespace":"ns"}]`,
	} {
		check := mustCompile(t, "gpu: gb300, checks: [{use: nccl-loopback, "+settings+"}]").Checks[0]
		require.Equal(t, want, check.Workload.Annotations[plan.NetworksAnnotation], settings)
	}
}

func TestBadSiteSettingsAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		"nicResource: [rdma/a, rdma/a]":                  `nicResource[1]: "rdma/a" is listed twice`,
		"nicResource: [rdma/a, nvidia.com/gpu]":          "nicResource[1]: nvidia.com/gpu is the GPU resource",
		"nicResource: [rdma/a, rail1]":                   "nicResource[1]: ",
		"nicResource: rail1":                             "nicResource: ",
		"nicResource: {name: rdma/a}":                    "nicResource: ",
		"nicResource: [rdma/a, rdma/b], nicNetwork: [a]": "nicNetwork: nicResource has 2 rails, and nicNetwork 1",
		"nicNetwork: [a, 'b,c']":                         "nicNetwork[1]: ",
		"runtimeClassName: Not_A_Name":                   "runtimeClassName: ",
	} {
		_, err := Sources([]Source{source("gpu: gb300, checks: [{use: nccl-loopback, " + settings + "}]")}, Options{})
		require.ErrorContains(t, err, want, settings)
	}
}

func TestMPIsOwnTrafficStaysOnTCP(t *testing.T) {
	for check, want := range map[string][2]string{
		"use: nccl-all-reduce":                                                                     {"tcp", ""},
		"use: nccl-loopback-nvswitch":                                                              {"tcp", ""},
		"use: nvbandwidth, scope: rack":                                                            {"tcp", ""},
		"name: osu, scope: rack, launcher: mpi, " + own:                                            {"", ""},
		"use: nccl-all-reduce, nicNetwork: [a, b]":                                                 {"tcp", "eth0"},
		"use: nccl-all-reduce, nicNetwork: [a, b], hostNetwork: true":                              {"tcp", ""},
		"use: nccl-all-reduce, nicNetwork: [a, b], env: {UCX_TLS: rc}":                             {"rc", ""},
		"use: nccl-all-reduce, nicNetwork: [a, b], env: {UCX_NET_DEVICES: null}":                   {"tcp", ""},
		"use: nccl-all-reduce, hostNetwork: true, env: {UCX_NET_DEVICES: bond0}":                   {"tcp", "bond0"},
		"use: nccl-all-reduce, env: {UCX_NET_DEVICES: 'mlx5_0:1'}":                                 {"", "mlx5_0:1"},
		"use: nvbandwidth, env: {UCX_NET_DEVICES: {valueFrom: {secretKeyRef: {name: a, key: b}}}}": {"", ""},
	} {
		env := mustCompile(t, "gpu: gb300, checks: [{"+check+"}]").Checks[0].Workload.Env
		require.Equal(t, want, [2]string{env[ucxTransports], env[ucxDevices]}, check)
	}
}

func TestAPlatformsRDMADevicesYieldToTCP(t *testing.T) {
	results, err := Sources([]Source{source("gpu: gb300, checks: [{use: nccl-all-reduce}, {name: osu, scope: rack, " + own + "}]")}, Options{Platform: "mistral"})
	require.NoError(t, err)
	require.NotContains(t, results[0].Checks[0].Workload.Env, ucxDevices)
	require.Contains(t, results[0].Checks[1].Workload.Env, ucxDevices)
}
