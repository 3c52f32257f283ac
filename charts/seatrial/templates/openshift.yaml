{{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
# OpenShift's default constraint refuses the fixed UID of runners, the warden and the pods that pull images.
# This one differs only in that it takes any UID but root's.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: seatrial-nonroot
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "seatrial.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: system:openshift:scc:nonroot-v2
subjects:
  - kind: ServiceAccount
    name: seatrial
    namespace: {{ .Release.Namespace | quote }}
  - kind: ServiceAccount
    name: default
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
