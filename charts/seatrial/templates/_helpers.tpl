{{- define "seatrial.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}

{{/* Cluster-scoped names hold the namespace, so that the chart can be installed in several. */}}
{{- define "seatrial.clusterName" -}}
seatrial-{{ .Release.Namespace }}
{{- end }}

{{/* Fails unless .object, a document of the value named .value, is generated output that can run in .namespace. */}}
{{- define "seatrial.checkWorkflow" -}}
{{- $kind := toString .object.kind }}
{{- $name := (.object.metadata).name }}
{{- $namespace := (.object.metadata).namespace | default .namespace | toString }}
{{- if hasKey .object "Error" }}
  {{- fail (printf "%s is not a YAML manifest; a file is given with --set-file, not --set (%s)" .value .object.Error) }}
{{- else if eq $kind "Recipe" }}
  {{- fail (printf "%s is a recipe; give the chart what `seatrial generate` makes of it" .value) }}
{{- else if hasKey .object "workflows" }}
  {{- fail (printf "%s is a values file; give it with --values, not --set-file" .value) }}
{{- else if not (and $name (has $kind (list "WorkflowTemplate" "CronWorkflow"))) }}
  {{- fail (printf "%s holds something other than a named WorkflowTemplate or CronWorkflow; give it the output of `seatrial generate`" .value) }}
{{- else if ne $namespace .namespace }}
  {{- fail (printf "%s is for the namespace %s, but this release and its service account are in %s; generate it with --namespace %s, or install the chart in %s" .value $namespace .namespace .namespace $namespace) }}
{{- end }}
{{- end }}
