# Installs the programs that the cluster is made of. Sourced by lab.

tools() {
  mkdir -p "$LAB"
  local packages=(containerd crun containernetworking-plugins busybox-static iproute2 iptables jq openssl
    gcc libc6-dev openmpi-bin libopenmpi-dev chromium fonts-dejavu-core)
  if [[ $(dpkg-query -W -f='${db:Status-Status}\n' "${packages[@]}" 2>/dev/null | grep -cx installed) != "${#packages[@]}" ]]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
  fi
  [[ -x $LAB/conda/bin/kubelet ]] || micromamba create -y -q -p "$LAB/conda" -c conda-forge \
    kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 kubernetes-helm coredns minio-server
  # Only a packaged argo has the web pages.
  [[ -x $LAB/pages/bin/argo ]] || micromamba create -y -q -p "$LAB/pages" -c conda-forge argo-cli="$PAGES"
  # Packaged etcd is 3.4, which lacks the watch progress that Argo's informers ask for.
  [[ -x $LAB/bin/etcd ]] || build etcd go.etcd.io/etcd/server/v3 "$ETCD"
  [[ -x $LAB/argo-$ARGO/bin/workflow-controller ]] || build_argo
}

build() ( # PROGRAM PACKAGE VERSION
  work=$(mktemp -d)
  trap 'rm -r "$work"' EXIT
  cd "$work"
  go mod init "$1"
  go get -tool "$2@$3"
  CGO_ENABLED=0 go build -o "$LAB/bin/$1" "$2"
)

# A module archive holds neither symbolic links nor the compiled web UI, so build from a mended copy.
build_argo() (
  local module=github.com/argoproj/argo-workflows/${ARGO%%.*}
  work=$(mktemp -d)
  trap 'rm -r "$work"' EXIT
  cd "$work"
  go mod download "$module@$ARGO"
  rm -rf "$LAB/argo-$ARGO"
  cp -r --no-preserve=mode "$(go env GOMODCACHE)/$module@$ARGO" "$LAB/argo-$ARGO"
  cd "$LAB/argo-$ARGO"
  specific=$(echo workflow/executor/os*specific) # Argo 3.6 has a hyphen there
  [[ -e $specific/signal_linux.go ]] || ln -s signal_darwin.go "$specific/signal_linux.go"
  mkdir -p ui/dist/app && touch ui/dist/app/index.html
  CGO_ENABLED=0 go build -ldflags "-s -w -X $module.version=$ARGO -X $module.gitTag=$ARGO" -o bin/ \
    ./cmd/argo ./cmd/argoexec ./cmd/workflow-controller
)
