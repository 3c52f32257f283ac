# Kueue's own controller, CRDs and webhooks. Sourced by lab.

# It manages only the namespaces with the label lab.test/kueue, so other scenarios never meet it.
start_kueue() { # [all]
  [[ -x $LAB/bin/kueue ]] || build kueue sigs.k8s.io/kueue/cmd/kueue "$KUEUE"
  local manifests dir=$RUN/kueue
  [[ ! -e $RUN/kueue.pid ]] || stop kueue
  if [[ ! -e $dir/tls.key ]]; then
    manifests=$(cd / && go mod download -json "sigs.k8s.io/kueue@$KUEUE" | jq -r .Dir)/config/components
    kc apply --server-side -f "$manifests/crd/bases" >/dev/null
    await "Kueue's CRDs" kc wait --for=condition=Established crd --all
    kueue_webhooks "$manifests/webhook/manifests.yaml" | kc apply --server-side -f - >/dev/null
    mkdir -p "$dir"
    cp "$RUN/cert.pem" "$dir/tls.crt"
    cp "$RUN/key.pem" "$dir/tls.key"
  fi
  # Counting DRA's devices is the default from 0.18 on.
  cat >"$dir/config.yaml" <<END
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
health: {healthProbeBindAddress: "127.0.0.1:8091"}
metrics: {bindAddress: "0"}
webhook: {port: 9443, certDir: "$dir"}
leaderElection: {leaderElect: false}
internalCertManagement: {enable: false}
clientConnection: {qps: 50, burst: 100}
integrations: {frameworks: [batch/job, pod]}
manageJobsWithoutQueueName: $([[ $1 == all ]] && echo true || echo false)
managedJobsNamespaceSelector: {matchExpressions: [{key: lab.test/kueue, operator: Exists}]}
featureGates: {VisibilityOnDemand: false, DynamicResourceAllocation: true}
END
  # It insists on a certificate under /etc, so it gets an /etc of its own.
  spawn kueue ip netns exec seatrial-cp unshare --mount --propagation private sh -ec \
    'mount -t tmpfs tmpfs /etc; mkdir -p /etc/kueue/metrics; ln -s "$0" /etc/kueue/metrics/certs; exec kueue --config "$0/config.yaml"' "$dir"
  await Kueue in_cp busybox wget -q -O - http://127.0.0.1:8091/readyz
}

# There is no Service to reach them by.
kueue_webhooks() { # MANIFEST
  kc create --dry-run=client --output json --filename "$1" | jq --arg ca "$(base64 -w0 "$RUN/cert.pem")" '
    .metadata.name |= "kueue-" + . | .webhooks[] |= (
      .clientConfig |= {url: ("https://10.77.0.1:9443" + .service.path), caBundle: $ca} |
      .namespaceSelector = {matchExpressions: [{key: "lab.test/kueue", operator: "Exists"}]})'
}
