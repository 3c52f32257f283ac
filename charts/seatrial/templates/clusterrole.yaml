apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "seatrial.clusterName" . }}
  labels: {{- include "seatrial.labels" . | nindent 4 }}
rules:
  # A run discovers its nodes, and notices one that fails or is swapped.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list]
  # Under Kueue, a Job is steered to a flavor that its nodes have.
  - apiGroups: [kueue.x-k8s.io]
    resources: [resourceflavors]
    verbs: [list]
  {{- if not .Values.shareRacks }}
  # A run waits for a rack whose Lease a run of another namespace holds.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch]
  {{- end }}
  {{- if .Values.idleOnly }}
  # target.idleOnly and target.partners leave out the nodes where a pod of any namespace holds GPUs.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "seatrial.clusterName" . }}
  labels: {{- include "seatrial.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "seatrial.clusterName" . }}
subjects:
  - kind: ServiceAccount
    name: seatrial
    namespace: {{ .Release.Namespace | quote }}
