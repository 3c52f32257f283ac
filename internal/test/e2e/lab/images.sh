# Images, made and loaded without a daemon or a registry. Sourced by lab.

image() { # NAME:TAG ROOTFS [ENTRYPOINT-AS-JSON]: pack a folder as an image and load it
  local name=$1 work
  work=$(mktemp -d)
  local archive=$work/${name//[\/:]/_}.tar
  tar -C "$2" -cf "$work/layer.tar" .
  printf '{"architecture":"%s","os":"linux","config":{"Env":["PATH=/usr/local/bin:/usr/bin:/bin","GOGC=800"],"Entrypoint":%s},"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "$(go env GOARCH)" "${3:-null}" "$(sha256sum "$work/layer.tar" | cut -d' ' -f1)" >"$work/config.json"
  printf '[{"Config":"config.json","RepoTags":["%s"],"Layers":["layer.tar"]}]' "$name" >"$work/manifest.json"
  tar -C "$work" -cf "$archive" manifest.json config.json layer.tar
  load "$archive"
  rm -r "$work"
}

load() { # ARCHIVE: load an image on the running nodes, and on those that start later
  mkdir -p "$RUN/images"
  cp "$1" "$RUN/images/"
  for sock in "$RUN"/n*/containerd.sock; do
    [[ -S $sock ]] || continue
    ctr -a "$sock" -n k8s.io images import "$1" >/dev/null
  done
}

base_images() {
  local root; root=$(mktemp -d); chmod 755 "$root"
  mkdir -p "$root"/{bin,etc,tmp}; chmod 1777 "$root/tmp"
  cp /bin/busybox "$root/bin/"
  for applet in $(/bin/busybox --list); do [[ -e $root/bin/$applet ]] || ln -s busybox "$root/bin/$applet"; done
  local idle='["sh","-c","trap exit TERM; sleep 2147483647 & wait"]'
  image lab.test/pause:1 "$root" "$idle"
  image lab.test/idle-workflow-controller:v3.6.0 "$root" "$idle" # for doctor to find
  image lab.test/busybox:1 "$root"
  local mpi; mpi=$(mktemp -d)
  cp -a "$root/." "$mpi"
  "$HERE/../standin/install" "$mpi"
  image lab.test/standin:1 "$mpi"
  rm -r "$mpi"
  cp "$(command -v argoexec)" "$root/bin/"
  cp "$LAB/argo-$ARGO/hack/ssh_known_hosts" "$root/etc/"
  printf 'text/html html\napplication/json json\ntext/plain txt log\n' >"$root/etc/mime.types"
  image lab.test/argoexec:1 "$root" '["argoexec"]'
  rm -r "$root"
}
