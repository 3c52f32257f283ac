package detect

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
)

func TestPlatform(t *testing.T) {
	for _, c := range []struct{ providerID, label, want string }{
		{"", "", OnPrem}, {"metal3://a/b", "", OnPrem}, {"openstack:///x", "", OnPrem}, {"kubevirt://x", "", OnPrem},
		{"aws:///us-east-1a/i-1", "", "aws"}, {"gce://p/z/n", "", "gcp"}, {"azure:///subscriptions/x", "", "azure"},
		{"ocid1.instance.oc1", "", "oci"}, {"nscale://x", "", "nscale"},
		{"kubevirt://x", "node-role.together.ai/worker", "togetherai"},
		{"linode://123", "", "akamai"},
		{"", "nke.nvidia.com/site-name", "forge"}, {"aws:///x", "nke.nvidia.com/site-name", "aws"},
	} {
		require.Equal(t, c.want, Platform(c.providerID, labels.Set{c.label: ""}), c)
	}
}

func TestGPU(t *testing.T) {
	const product, capability = "nvidia.com/gpu.product=", ",nvidia.com/gpu.compute.major=10,nvidia.com/gpu.compute.minor="
	const unnamedTray = product + "NVIDIA-Graphics-Device,kubernetes.io/arch=arm64,nvidia.com/gpu.count=4"
	for label, want := range map[string]string{
		"nvidia.com/gpu.product=NVIDIA-H100-80GB-HBM3":                                     "h100",
		"nvidia.com/gpu.product=NVIDIA-RTX-PRO-6000-Blackwell":                             "rtxpro6000",
		"nvidia.com/gpu.product=NVIDIA-GB300,node.kubernetes.io/instance-type=p5.48xlarge": "gb300",
		"cloud.google.com/gke-accelerator=nvidia-tesla-a100":                               "a100",
		"node.kubernetes.io/instance-type=BM.GPU.GB200.4":                                  "gb200",
		"node.kubernetes.io/instance-type=Standard_ND96isr_H100_v5":                        "h100",
		"node.kubernetes.io/instance-type=p5en.48xlarge":                                   "h200",
		"node.kubernetes.io/instance-type=m5.large":                                        "",

		"node.kubernetes.io/instance-type=Standard_NC80adis_H100_v5":     "h100 nvl",
		unnamedTray + ",cloud.google.com/gke-accelerator=nvidia-gb300":   "gb300",
		unnamedTray + ",node.kubernetes.io/instance-type=BM.GPU.GB300.4": "gb300",

		product + "HGX-GB200":                     "gb200",
		product + "NVIDIA-HGX-GB200":              "gb200",
		product + "NVIDIA-H100-PCIe":              "h100 pcie",
		product + "NVIDIA-H100-80GB-PCIe-SHARED":  "h100 pcie",
		product + "NVIDIA-H100-NVL":               "h100 nvl",
		product + "NVIDIA-H200-NVL":               "h200 nvl",
		product + "NVIDIA-A100-80GB-PCIe":         "a100 pcie",
		product + "A100-PCIE-40GB":                "a100 pcie",
		product + "NVIDIA-A100-SXM4-80GB":         "a100",
		product + "NVIDIA-GH200-480GB":            "gh200",
		product + "NVIDIA-RTX-PRO-4500-Blackwell": "rtxpro4500",
		product + "NVIDIA-Graphics-Device":        "",
		unnamedTray:                               "gb200",
		unnamedTray + capability + "0":            "gb200",
		unnamedTray + capability + "3":            "gb300",
		unnamedTray + capability + "7":            "",
	} {
		set, err := labels.ConvertSelectorToLabelsMap(label)
		require.NoError(t, err)
		model := GPU(set)
		if model.Bridged {
			model.Type += " " + model.Form
		}
		require.Equal(t, want, model.Type, label)
	}
}
