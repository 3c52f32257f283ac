{{- /* Each document is parsed only to be checked. Its text is what is installed, since parsing makes every number a float. */}}
{{- $givenBy := dict }}
{{- $templates := list }}
{{- $schedules := list }}
{{- range $name, $text := .Values.workflows }}
{{- if kindIs "string" $text }}
  {{- $value := printf "workflows.%s" $name }}
  {{- $isEmpty := true }}
  {{- range $document := regexSplit `(?m)^---` (trimPrefix "\ufeff" $text) -1 }}
  {{- with $object := fromYaml $document }}
    {{- $isEmpty = false }}
    {{- include "seatrial.checkWorkflow" (dict "value" $value "object" $object "namespace" $.Release.Namespace) }}
    {{- $id := printf "%s %v" $object.kind $object.metadata.name }}
    {{- if hasKey $givenBy $id }}
      {{- fail (printf "%s and %s both hold the %s; remove one, or rename its recipe" (get $givenBy $id) $value $id) }}
    {{- end }}
    {{- $_ := set $givenBy $id $value }}
    {{- if eq $object.kind "CronWorkflow" }}
      {{- $schedules = append $schedules $document }}
    {{- else }}
      {{- $templates = append $templates $document }}
    {{- end }}
  {{- end }}
  {{- end }}
  {{- if $isEmpty }}
    {{- fail (printf "%s is empty; give it the output of `seatrial generate`" $value) }}
  {{- end }}
{{- end }}
{{- end }}
{{- /* A List keeps its order. Helm would install CronWorkflows first, and Argo shelves one for 20 minutes if its template is missing. */}}
{{- with concat $templates $schedules }}
apiVersion: v1
kind: List
metadata: {name: seatrial-workflows}
items:
  {{- range . }}
  {{- /* Helm deletes each "<no value>" from what a template writes, in one pass, so one inside another comes through. */}}
-{{ replace "<no value>" "<no <no value>value>" . | trimSuffix "\n" | nindent 2 }}
  {{- end }}
{{- end }}
