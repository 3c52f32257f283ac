{{- if .Values.quarantine }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "seatrial.clusterName" . }}:quarantine
  labels: {{- include "seatrial.labels" . | nindent 4 }}
rules:
  # results.quarantine sets and lifts a taint and a node condition. An admission policy refuses any other taint or condition.
  - apiGroups: [""]
    resources: [nodes, nodes/status]
    verbs: [patch]
  # Each change of that taint is an Event of the node, which belongs to no namespace.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "seatrial.clusterName" . }}:quarantine
  labels: {{- include "seatrial.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "seatrial.clusterName" . }}:quarantine
subjects:
  - kind: ServiceAccount
    name: seatrial
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
