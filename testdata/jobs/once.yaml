metadata:
  annotations:
    seatrial.dev/attempt: '{"step":"api","number":1}'
    seatrial.dev/terms: '{"launcher":"exec","clock":{"startupTimeout":"10m","timeout":"30m","repeat":1,"retries":1,"backoff":"10s","headroom":{"runnerStart":"2m","grace":"30s","margin":"1m"}}}'
  creationTimestamp: null
  labels:
    istio.io/dataplane-mode: none
    seatrial.dev/attempt: 169155f748b6
    seatrial.dev/check: api
    seatrial.dev/gang: st-4e65d3-api-c95b3b6f98
    seatrial.dev/lane: e3b0c44298fc
    seatrial.dev/recipe: trial
    seatrial.dev/run: trial-1
    seatrial.dev/run-uid: run-1
    seatrial.dev/scope: once
    sidecar.istio.io/inject: "false"
  name: st-4e65d3-api-c95b3b6f98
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
        seatrial.dev/attempt: 169155f748b6
        seatrial.dev/check: api
        seatrial.dev/gang: st-4e65d3-api-c95b3b6f98
        seatrial.dev/lane: e3b0c44298fc
        seatrial.dev/recipe: trial
        seatrial.dev/run: trial-1
        seatrial.dev/run-uid: run-1
        seatrial.dev/scope: once
        sidecar.istio.io/inject: "false"
    spec:
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - preference:
              matchExpressions:
              - key: nvidia.com/gpu.present
                operator: NotIn
                values:
                - "true"
              - key: nvidia.com/gpu.product
                operator: DoesNotExist
              - key: nvidia.com/gpu.clique
                operator: DoesNotExist
            weight: 50
      automountServiceAccountToken: true
      containers:
      - command:
        - /.seatrial/bin/seatrial-runner
        - agent
        env:
        - name: SEATRIAL_AGENT
          value: |
            {
             "command": [
              "probe"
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
              }
             },
             "want": {
              "command": [
               "probe"
              ]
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
          value: api
        - name: SEATRIAL_GANG
          value: eea78d6be622
        - name: SEATRIAL_ATTEMPT
          value: "1"
        - name: SEATRIAL_CHECK_TIMEOUT
          value: "1800"
        image: tools:1
        name: check
        resources: {}
        volumeMounts:
        - mountPath: /.seatrial/bin
          name: seatrial-agent
      enableServiceLinks: false
      initContainers:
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
      restartPolicy: Never
      serviceAccountName: reader
      terminationGracePeriodSeconds: 30
      tolerations:
      - effect: NoSchedule
        key: kubernetes.io/arch
        operator: Equal
        value: arm64
      - effect: NoSchedule
        key: nvidia.com/gpu
        operator: Exists
      volumes:
      - emptyDir: {}
        name: seatrial-agent
  ttlSecondsAfterFinished: 86400
status: {}
