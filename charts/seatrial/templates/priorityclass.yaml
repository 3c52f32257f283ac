{{- if .Values.nightlyPriorityClass }}
# Below the default of 0, so that any real work may take the GPUs from a nightly check.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: seatrial-low
  labels: {{- include "seatrial.labels" . | nindent 4 }}
# The cluster autoscaler removes a node from under pods below -10. A class that exists cannot change its value.
value: {{ (lookup "scheduling.k8s.io/v1" "PriorityClass" "" "seatrial-low").value | default -10 }}
preemptionPolicy: Never
{{- end }}
