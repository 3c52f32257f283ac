# What a simulated tray's kubelet does with a pod. The benchmark ends a check's pods itself, once their gang has met.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: boot}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - {key: '.status.conditions[] | select(.type == "Ready") | .status', operator: NotIn, values: ["True"]}
  next:
    statusTemplate: |
      conditions: [{type: Ready, status: "True", lastHeartbeatTime: {{ Now | Quote }}, lastTransitionTime: {{ Now | Quote }}}]
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: start}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Pending]}
  next:
    statusTemplate: |
      {{ $now := Now | Quote }}
      phase: Running
      startTime: {{ $now }}
      podIP: {{ index (PodIPsWith .spec.nodeName false .metadata.uid .metadata.name .metadata.namespace) 0 | Quote }}
      conditions: [{type: Ready, status: "True", lastTransitionTime: {{ $now }}}]
      initContainerStatuses:
      {{ range .spec.initContainers }}
        - {name: {{ .name }}, image: {{ .image | Quote }}, state: {terminated: {exitCode: 0, reason: Completed}}}
      {{ end }}
      containerStatuses:
      {{ range .spec.containers }}
        - {name: {{ .name }}, image: {{ .image | Quote }}, ready: true, state: {running: {startedAt: {{ $now }}}}}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: end}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Running]}
      - {key: '.spec.containers[0].env[]?.name', operator: NotIn, values: [SEATRIAL_AGENT]}
  next:
    statusTemplate: |
      phase: Succeeded
      containerStatuses:
      {{ range .spec.containers }}
        - {name: {{ .name }}, image: {{ .image | Quote }}, state: {terminated: {exitCode: 0, reason: Completed}}}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: delete}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: Exists}
  next: {delete: true}
