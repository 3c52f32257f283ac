# A node: a kubelet and containerd in namespaces of their own. Sourced by lab.

node() { # INDEX
  local i=$1 dir=$RUN/n$1
  # What a reboot would clear.
  rm -rf "$dir/state" "$dir/ipam" "$dir/containerd.sock"
  mkdir -p "$dir/cni" "$dir/log"
  ports "$dir/class"
  container_spec "$dir/class" >"$dir/container.json"
  cat >"$dir/cni/10-lab.conflist" <<END
{"cniVersion": "0.4.0", "name": "seatrial-n$i", "plugins": [{"type": "bridge", "bridge": "cni0", "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": "10.78.$i.0/24", "dataDir": "$dir/ipam"}}]}
END
  # Without CAP_SYS_RESOURCE no process may lower its OOM score.
  cat >"$dir/containerd.toml" <<END
version = 2
root = "$dir/containerd"
state = "$dir/state"
grpc.address = "$dir/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "lab.test/pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
netns_mounts_under_state_dir = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$dir/cni" }
# A test that serves a registry says here that it is plain HTTP.
registry = { config_path = "$RUN/registries" }
# crun starts a container for a fraction of runc's CPU.
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
base_runtime_spec = "$dir/container.json"
options = { BinaryName = "/usr/bin/crun" }
END
  cat >"$dir/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$dir/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
maxOpenFiles: 4096
clusterDNS: [10.96.0.10]
clusterDomain: cluster.local
resolvConf: ""
podLogsDir: $dir/log
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100
makeIPTablesUtilChains: false
maxPods: 200
featureGates: {KubeletInUserNamespace: true}
END
  spawn "node$i" ip netns exec "seatrial-n$i" unshare --mount --pid --fork --kill-child --mount-proc --propagation private \
    "$HERE/lab" node-init "$i"
}

# PID 1 of a node: ending it ends every container on the node and drops its mounts.
node_init() { # INDEX
  local i=$1 dir=$RUN/n$1
  mount -t tmpfs tmpfs /run
  mkdir -p /var/lib/kubelet /var/log/containers
  mount -t tmpfs tmpfs /var/lib/kubelet
  mount -t tmpfs tmpfs /var/log/containers
  # `ip netns exec` mounts a fresh /sys, which hides the cgroup tree.
  mount -t tmpfs tmpfs /sys/fs/cgroup
  if [[ $(head -1 /proc/self/cgroup) == 0::* ]]; then
    mount -t cgroup2 none /sys/fs/cgroup
  else
    for c in $(cut -d: -f2 /proc/self/cgroup); do
      mkdir "/sys/fs/cgroup/${c#name=}"
      mount -t cgroup -o "${c/name=/none,name=}" cgroup "/sys/fs/cgroup/${c#name=}"
    done
  fi
  # The kubelet writes these machine-wide settings; give it private copies.
  for s in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    local copy; copy=$(mktemp -p /run)
    echo "${s#*=}" >"$copy"; mount --bind "$copy" "/proc/sys/${s%=*}"
  done
  mount --make-rshared /
  containerd --config "$dir/containerd.toml" >"$dir/containerd.log" 2>&1 &
  await containerd ctr -a "$dir/containerd.sock" version
  for archive in "$RUN"/images/*.tar; do ctr -a "$dir/containerd.sock" -n k8s.io images import "$archive"; done
  # Every kubelet watches the containers of all nodes, so it should look seldom.
  kubelet --config "$dir/kubelet.yaml" --kubeconfig "$RUN/kubelets.conf" --hostname-override "node$i" \
    --node-ip "10.77.0.$((10 + i))" --cert-dir "$dir/pki" --housekeeping-interval=1m &
  wait
}

# Labels and taints a node as an NVL72 tray. Its GPUs and NICs are counted but
# imaginary, and there are enough of them for several scenarios to share it.
tray() { # INDEX
  local node=node$1
  await "$node" kc wait --for=condition=Ready "node/$node" --timeout=1s
  kc label --overwrite node "$node" nvidia.com/gpu.present=true nvidia.com/gpu.product=NVIDIA-GB300 >/dev/null
  move "$1" "rack$((($1 - 1) / $(<"$RUN/rack-size") + 1)).32766"
  kc taint --overwrite node "$node" nvidia.com/gpu=present:NoSchedule kubernetes.io/arch=arm64:NoSchedule >/dev/null
  local devices='{"nvidia.com/gpu":"64","rdma/rail0":"63","rdma/rail1":"63","rdma/rail2":"63","rdma/rail3":"63"}'
  kc patch node "$node" --subresource=status --type=merge -p "{\"status\":{\"capacity\":$devices,\"allocatable\":$devices}}" >/dev/null
}

# The file tells the stand-in for nccl-tests which trays NVLink joins.
move() { # INDEX RACK
  kc label --overwrite node "node$1" "nvidia.com/gpu.clique=$2" >/dev/null
  echo "$2" >"$RUN/n$1/class/clique"
}

power_off() { # INDEX
  kill_namespace "seatrial-n$1"
}

power_on() { # INDEX
  [[ -z $(ip netns pids "seatrial-n$1") ]] || return 0
  node "$1"
  await "node$1 to boot" ip netns exec "seatrial-n$1" busybox nc 127.0.0.1 10248 -e true
  tray "$1"
  await "node$1 to lose its taints" is_untainted "$1"
}

is_untainted() { # INDEX
  local keys
  keys=$(kc get node "node$1" -o 'jsonpath={.spec.taints[*].key}') && [[ $keys != *node.kubernetes.io/* ]]
}

# New hardware under the old name: the Node gets another UID.
swap() { # INDEX
  power_off "$1"
  kc delete node "node$1" >/dev/null
  power_on "$1"
}
