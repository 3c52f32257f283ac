metadata:
  annotations:
    seatrial.dev/attempt: '{"step":"own","lane":"r1","number":1}'
    seatrial.dev/terms: '{"nodes":["n1"],"launcher":"exec","clock":{"startupTimeout":"10m","timeout":"30m","repeat":1,"retries":1,"backoff":"10s","headroom":{"runnerStart":"2m","grace":"30s","margin":"1m"},"pullTimeout":"20m"},"limits":{"nvidia.com/gpu":"4"},"witness":{"kernelLog":true}}'
  creationTimestamp: null
  labels:
    istio.io/dataplane-mode: none
    seatrial.dev/attempt: c318cc97da71
    seatrial.dev/check: own
    seatrial.dev/gang: st-4e65d3-own-30b2a4d1bf
    seatrial.dev/lane: 82f3e9c695dc
    seatrial.dev/recipe: trial
    seatrial.dev/run: trial-1
    seatrial.dev/run-uid: run-1
    seatrial.dev/scope: node
    sidecar.istio.io/inject: "false"
  name: st-4e65d3-own-30b2a4d1bf
  ownerReferences:
  - apiVersion: argoproj.io/v1alpha1
    kind: Workflow
    name: trial-1
    uid: run-1
spec:
  activeDeadlineSeconds: 2670
  backoffLimitPerIndex: 0
  completionMode: Indexed
  completions: 1
  parallelism: 1
  template:
    metadata:
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
        karpenter.sh/do-not-disrupt: "true"
        linkerd.io/inject: disabled
      creationTimestamp: null
      labels:
        istio.io/dataplane-mode: none
        seatrial.dev/attempt: c318cc97da71
        seatrial.dev/check: own
        seatrial.dev/gang: st-4e65d3-own-30b2a4d1bf
        seatrial.dev/lane: 82f3e9c695dc
        seatrial.dev/recipe: trial
        seatrial.dev/run: trial-1
        seatrial.dev/run-uid: run-1
        seatrial.dev/scope: node
        sidecar.istio.io/inject: "false"
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchFields:
              - key: metadata.name
                operator: In
                values:
                - n1
      automountServiceAccountToken: false
      containers:
      - command:
        - /.seatrial/bin/seatrial-runner
        - agent
        env:
        - name: NCCL_CUMEM_ENABLE
          value: "1"
        - name: NCCL_DEBUG
          value: INFO
        - name: NCCL_IB_PCI_RELAXED_ORDERING
          value: "1"
        - name: NCCL_MNNVL_ENABLE
          value: "1"
        - name: NCCL_NVLS_ENABLE
          value: "1"
        - name: NCCL_P2P_NET_CHUNKSIZE
          value: "2097152"
        - name: OMPI_MCA_btl_openib_warn_default_gid_prefix
          value: "0"
        - name: PMIX_MCA_gds
          value: ^ds12
        - name: SHARP_COLL_ENABLE_PCI_RELAXED_ORDERING
          value: "1"
        - name: SEATRIAL_AGENT
          value: |
            {
             "command": [
              "sh",
              "-c",
              "echo \u0024(HOME) \u0024\u0024"
             ],
             "launcher": "exec",
             "clock": {
              "startupTimeout": "10m",
              "timeout": "30m",
              "repeat": 1,
              "retries": 1,
              "backoff": "10s",
              "headroom": {
               "runnerStart": "2m",
               "grace": "30s",
               "margin": "1m"
              },
              "pullTimeout": "20m"
             },
             "nodes": [
              "n1"
             ],
             "gpusPerNode": 4,
             "leastCPUs": 8,
             "want": {
              "nodes": 1,
              "gpusPerNode": 4,
              "command": [
               "sh",
               "-c",
               "echo \u0024(HOME) \u0024\u0024"
              ]
             },
             "witness": {
              "kernelLog": true
             },
             "reportBytes": 4096
            }
        - name: SEATRIAL_NODE
          valueFrom:
            fieldRef:
              fieldPath: spec.nodeName
        - name: SEATRIAL_RUN
          value: trial-1
        - name: SEATRIAL_CHECK
          value: own
        - name: SEATRIAL_GANG
          value: 6df5896b5ae8
        - name: SEATRIAL_ATTEMPT
          value: "1"
        - name: SEATRIAL_CHECK_TIMEOUT
          value: "1800"
        envFrom:
        - secretRef:
            name: site
        - prefix: SEATRIAL_MASK_0_
          secretRef:
            name: site
        image: tools:1
        name: check
        resources:
          claims:
          - name: seatrial-channel
          limits:
            nvidia.com/gpu: "4"
            rdma/ib: "4"
          requests:
            nvidia.com/gpu: "4"
            rdma/ib: "4"
        securityContext:
          capabilities:
            add:
            - IPC_LOCK
        volumeMounts:
        - mountPath: /dev/shm
          name: dshm
        - mountPath: /.seatrial/bin
          name: seatrial-agent
      dnsPolicy: ClusterFirstWithHostNet
      enableServiceLinks: false
      hostNetwork: true
      initContainers:
      - command:
        - /seatrial-runner
        - kernel-log
        image: seatrial-runner:0.1.0
        name: seatrial-kernel-log
        resources:
          limits:
            memory: 256Mi
          requests:
            cpu: 10m
            memory: 32Mi
        restartPolicy: Always
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            add:
            - SYSLOG
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsUser: 0
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - mountPath: /.seatrial/bin
          name: seatrial-agent
      - command:
        - /seatrial-runner
        - install
        image: seatrial-runner:0.1.0
        name: seatrial-install
        resources:
          limits:
            memory: 256Mi
          requests:
            cpu: 10m
            memory: 32Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
          runAsNonRoot: true
          seccompProfile:
            type: RuntimeDefault
        volumeMounts:
        - mountPath: /.seatrial/bin
          name: seatrial-agent
      resourceClaims:
      - name: seatrial-channel
        resourceClaimTemplateName: st-4e65d3-own-30b2a4d1bf
      restartPolicy: Never
      runtimeClassName: nvidia
      terminationGracePeriodSeconds: 30
      tolerations:
      - effect: NoSchedule
        key: kubernetes.io/arch
        operator: Equal
        value: arm64
      - effect: NoSchedule
        key: nvidia.com/gpu
        operator: Exists
      - effect: NoSchedule
        key: seatrial.dev/quarantined
        operator: Exists
      volumes:
      - emptyDir:
          medium: Memory
        name: dshm
      - emptyDir: {}
        name: seatrial-agent
  ttlSecondsAfterFinished: 86400
status: {}
