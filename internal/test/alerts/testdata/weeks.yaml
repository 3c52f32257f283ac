# One run, and then silence. The rules are evaluated seldom, which stands for a Prometheus that is down in between.
rule_files: [rules.yaml]
evaluation_interval: 12h
tests:
  - interval: 5m
    input_series:
      - series: argo_workflows_seatrial_bad_trays{workflow_namespace="trials"}
        values: 1 stale
      - series: argo_workflows_seatrial_last_run_red{workflow_namespace="trials", recipe="monthly"}
        values: 1 stale
      - series: argo_workflows_seatrial_next_run_due_timestamp_seconds{workflow_namespace="trials", recipe="monthly"}
        values: 2764800 stale # on day 32
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6d
        exp_samples: [&trays {labels: '{alertname="SeatrialBadTrays"}', value: 1}, {labels: '{alertname="SeatrialRunRed"}', value: 1}]
      - {expr: *firing, eval_time: 31d, exp_samples: [*trays]}
      - {expr: *firing, eval_time: 33d, exp_samples: &stale [*trays, {labels: '{alertname="SeatrialScheduleStale"}', value: 1}]}
      - {expr: *firing, eval_time: 61d, exp_samples: *stale}
      - {expr: *firing, eval_time: 65d, exp_samples: [*trays, {labels: '{alertname="SeatrialNoScheduledRun"}', value: 1}]}
