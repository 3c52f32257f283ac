{{- if (.Values.networkPolicy).enabled }}
# What a run needs in a namespace that denies all traffic by default.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: seatrial
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "seatrial.labels" . | nindent 4 }}
spec:
  podSelector:
    matchExpressions: [{key: seatrial.dev/recipe, operator: Exists}]
  policyTypes: [Ingress, Egress]
  # MPI, NCCL and torchrun choose their ports at random.
  ingress:
    - from: [{podSelector: {matchExpressions: [{key: seatrial.dev/gang, operator: Exists}]}}]
  egress:
    - to: [{podSelector: {matchExpressions: [{key: seatrial.dev/gang, operator: Exists}]}}]
    # DNS may be on the node. OpenShift's listens on 5353.
    - ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}, {protocol: UDP, port: 5353}, {protocol: TCP, port: 5353}]
    # The API server is no pod, so no selector finds it. Without addresses, this also lets a webhook and a git clone out.
    - ports: [{protocol: TCP, port: 443}, {protocol: TCP, port: 6443}]
      {{- with .Values.networkPolicy.apiServerCIDRs }}
      to:
        {{- range . }}
        - ipBlock: {cidr: {{ quote . }}}
        {{- end }}
      {{- end }}
    {{- range .Values.networkPolicy.extraEgress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
