# A sample every five minutes. A run's series lasts ten, as under a metricsTTL of 10m; a and b are two pods of Argo's controller.
rule_files: [rules.yaml]
evaluation_interval: 5m
tests:
  - name: a red run alerts from its first sample until a green one, across a restart
    interval: 5m
    input_series:
      - series: argo_workflows_seatrial_last_run_red{pod="a", workflow_namespace="trials", recipe="nightly"}
        values: _x12 1 1 stale
      - series: argo_workflows_seatrial_last_run_red{pod="b", workflow_namespace="trials", recipe="nightly"}
        values: _x300 0 0 stale _x285 1 1 stale
      - series: argo_workflows_seatrial_last_run_red{pod="a", workflow_namespace="trials", recipe="acceptance"}
        values: _x24 0 0 stale
      - series: argo_workflows_seatrial_last_run_red{pod="a", workflow_namespace="others", recipe="nightly"}
        values: 1x600
    alert_rule_test:
      - {alertname: SeatrialRunRed, eval_time: 55m, exp_alerts: []}
      - alertname: SeatrialRunRed
        eval_time: 1h
        exp_alerts: &red
          - exp_labels: {severity: warning, workflow_namespace: trials, recipe: nightly}
            exp_annotations:
              summary: The last run of nightly was red
              description: Find it with `seatrial history -n trials nightly`.
      - {alertname: SeatrialRunRed, eval_time: 24h, exp_alerts: *red}
      - {alertname: SeatrialRunRed, eval_time: 25h, exp_alerts: []}
      - {alertname: SeatrialRunRed, eval_time: 48h, exp_alerts: []}
      - {alertname: SeatrialRunRed, eval_time: 50h, exp_alerts: *red}

  - name: bad trays follow the last report, also when the count falls after a restart
    interval: 5m
    input_series:
      - series: argo_workflows_seatrial_bad_trays{pod="a", workflow_namespace="trials"}
        values: 2 2 stale
      - series: argo_workflows_seatrial_bad_trays{pod="b", workflow_namespace="trials"}
        values: _x120 1 1 stale _x117 0 0 stale
      - series: argo_workflows_seatrial_bad_trays{pod="a", workflow_namespace="others"}
        values: 9x300
      - series: argo_workflows_seatrial_bad_trays{pod="a", workflow_namespace="trials", kubeconfig_secret="another-cluster"}
        values: _x60 0 0 stale
    alert_rule_test:
      - alertname: SeatrialBadTrays
        eval_time: 9h
        exp_alerts:
          - exp_labels: &ours {severity: warning, workflow_namespace: trials}
            exp_annotations: {summary: "Bad trays: 2", description: &which "See which with `seatrial status -n trials`."}
      - alertname: SeatrialBadTrays
        eval_time: 19h
        exp_alerts: [{exp_labels: *ours, exp_annotations: {summary: "Bad trays: 1", description: *which}}]
      - {alertname: SeatrialBadTrays, eval_time: 24h, exp_alerts: []}

  - name: a schedule is stale once its next run is due, until one ends
    interval: 5m
    input_series:
      - series: argo_workflows_seatrial_next_run_due_timestamp_seconds{pod="a", workflow_namespace="trials", recipe="nightly"}
        values: 108000 108000 stale # at 30h
      - series: argo_workflows_seatrial_next_run_due_timestamp_seconds{pod="b", workflow_namespace="trials", recipe="nightly"}
        values: _x576 280800 280800 stale # from 48h, at 78h
    alert_rule_test:
      - {alertname: SeatrialScheduleStale, eval_time: 29h, exp_alerts: []}
      - alertname: SeatrialScheduleStale
        eval_time: 31h
        exp_alerts:
          - exp_labels: {severity: warning, workflow_namespace: trials, recipe: nightly}
            exp_annotations: {summary: A scheduled run of nightly is overdue, description: "Look at `argo cron get -n trials nightly`."}
      - {alertname: SeatrialScheduleStale, eval_time: 49h, exp_alerts: []}
      - {alertname: SeatrialNoScheduledRun, eval_time: 52h, exp_alerts: []}

  - name: a schedule that never fires, or a controller that is not scraped
    interval: 5m
    input_series:
      - series: argo_workflows_seatrial_next_run_due_timestamp_seconds{pod="a", workflow_namespace="others", recipe="nightly"}
        values: 0x600
    alert_rule_test:
      - {alertname: SeatrialNoScheduledRun, eval_time: 47h, exp_alerts: []}
      - alertname: SeatrialNoScheduledRun
        eval_time: 49h
        exp_alerts:
          - exp_labels: *ours
            exp_annotations:
              summary: No scheduled recipe has reported a run
              description: Look at `argo cron list -n trials`, and check that Prometheus scrapes Argo's controller.
      - {alertname: SeatrialScheduleStale, eval_time: 49h, exp_alerts: []}
