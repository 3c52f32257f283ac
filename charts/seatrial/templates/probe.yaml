# The cluster checks run under this account. It can only read, and never a Secret.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: seatrial-probe
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "seatrial.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  # No namespace has a colon in its name, so this cannot be the role of another installation.
  name: {{ include "seatrial.clusterName" . }}:probe
  labels: {{- include "seatrial.labels" . | nindent 4 }}
rules:
  # rack-inventory counts nodes, constraints reads their versions, and gpu-readiness their RDMA resources.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
  # expected-resources requires namespaces to be Active and Services to exist.
  - apiGroups: [""]
    resources: [namespaces, services]
    verbs: [get]
  # The usual health assertion forbids pods that are Pending or Failed.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  # expected-resources reads workloads by name or label, and the others look for the GPU Operator and the DRA plugin.
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets]
    verbs: [get, list]
  # The GPU Operator reports its state in a ClusterPolicy.
  - apiGroups: [nvidia.com]
    resources: [clusterpolicies]
    verbs: [get, list]
  # Node tuning reports its state in a NodeWright.
  - apiGroups: [nodewright.nvidia.com]
    resources: [nodewrights]
    verbs: [get, list]
  # Before its renaming, node tuning reported its state in a Skyhook.
  - apiGroups: [skyhook.nvidia.com]
    resources: [skyhooks]
    verbs: [get, list]
  {{- range (.Values.probe).extraRules }}
  # From the value probe.extraRules.
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: [get, list]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "seatrial.clusterName" . }}:probe
  labels: {{- include "seatrial.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "seatrial.clusterName" . }}:probe
subjects:
  - kind: ServiceAccount
    name: seatrial-probe
    namespace: {{ .Release.Namespace | quote }}
