{{- /* Each document is parsed only to be checked. Its text is what is installed, since parsing makes every number a float. */}}
{{- $givenBy := dict }}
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
---
{{/* Helm deletes each "<no value>" from what a template writes, in one pass, so one inside another comes through. */ -}}
{{ replace "<no value>" "<no <no value>value>" $document }}
  {{- end }}
  {{- end }}
  {{- if $isEmpty }}
    {{- fail (printf "%s is empty; give it the output of `seatrial generate`" $value) }}
  {{- end }}
{{- end }}
{{- end }}
