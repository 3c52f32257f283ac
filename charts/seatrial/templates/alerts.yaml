{{- with .Values.alerts }}
{{- if .enabled }}
{{- $namespace := $.Release.Namespace }}
{{- $ours := printf "{workflow_namespace=%q}" $namespace }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "seatrial.clusterName" $ }}
  namespace: {{ .namespace | default $namespace | quote }}
  labels: {{- merge (dict) (.labels | default dict) (include "seatrial.labels" $ | fromYaml) | toYaml | nindent 4 }}
spec:
  groups:
    - name: {{ include "seatrial.clusterName" $ }}
      # Argo drops a series after its metricsTTL or a restart, and brings it back under another pod's labels.
      # So each is recorded without those labels, and the rules read the last value that was recorded.
      interval: 1m
      rules:
        - record: seatrial:last_run_red
          expr: max by (workflow_namespace, recipe) (argo_workflows_seatrial_last_run_red{{ $ours }})
        # These two carry their own value on, so that they outlast Prometheus's retention.
        - record: seatrial:bad_trays
          expr: |
            max by (workflow_namespace, kubeconfig_secret) (argo_workflows_seatrial_bad_trays{{ $ours }})
              or last_over_time(seatrial:bad_trays{{ $ours }}[7d])
        # A schedule that was removed looks like one that has stopped, so it is forgotten 30 days after it was due.
        - record: seatrial:next_run_due_timestamp_seconds
          expr: |
            max by (workflow_namespace, recipe) (argo_workflows_seatrial_next_run_due_timestamp_seconds{{ $ours }})
              or last_over_time(seatrial:next_run_due_timestamp_seconds{{ $ours }}[7d]) > time() - 30 * 86400

        - alert: SeatrialBadTrays
          expr: seatrial:bad_trays{{ $ours }} > 0
          labels: {severity: warning}
          annotations:
            summary: 'Bad trays: {{ "{{ $value }}" }}'
            description: See which with `seatrial status -n {{ $namespace }}`.
        - alert: SeatrialRunRed
          expr: last_over_time(seatrial:last_run_red{{ $ours }}[7d]) > 0
          labels: {severity: warning}
          annotations:
            summary: The last run of {{ "{{ $labels.recipe }}" }} was red
            description: Find it with `seatrial history -n {{ $namespace }} {{ "{{ $labels.recipe }}" }}`.
        - alert: SeatrialScheduleStale
          expr: seatrial:next_run_due_timestamp_seconds{{ $ours }} < time()
          labels: {severity: warning}
          annotations:
            summary: A scheduled run of {{ "{{ $labels.recipe }}" }} is overdue
            description: Look at `argo cron get -n {{ $namespace }} {{ "{{ $labels.recipe }}" }}`.
        {{- with .firstScheduledRunWithin }}
        - alert: SeatrialNoScheduledRun
          expr: absent(seatrial:next_run_due_timestamp_seconds{{ $ours }})
          for: {{ . }}
          labels: {severity: warning}
          annotations:
            summary: No scheduled recipe has reported a run
            description: Look at `argo cron list -n {{ $namespace }}`, and check that Prometheus scrapes Argo's controller.
        {{- end }}
{{- end }}
{{- end }}
