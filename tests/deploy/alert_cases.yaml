# For `promtool test rules`. Each case lists every alert that fires, so it also shows the rest quiet.
rule_files: [../../deploy/prometheus/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a healthy feed, an idle one with transaction markers, and a burst
    interval: 1m
    input_series:
      - {series: 'hiniku_ready{job="busy"}', values: 0 0 1x200}
      - {series: 'hiniku_lag_records{job="busy"}', values: 5000x100 90000x5 5000x100}
      - {series: 'hiniku_records_total{job="busy", outcome="scored"}', values: 0+6000x100 0+6000x100}
      - {series: 'hiniku_records_total{job="busy", outcome="rejected"}', values: 0+6x200}
      - {series: 'hiniku_context_total{job="busy", state="complete"}', values: 0+5400x200}
      - {series: 'hiniku_context_total{job="busy", state="missing_root"}', values: 0+600x200}
      - {series: 'hiniku_score_sum{job="busy", language="en"}', values: 0+1800x200}
      - {series: 'hiniku_score_count{job="busy", language="en"}', values: 0+6000x200}
      - {series: 'hiniku_ready{job="idle"}', values: 1x200}
      - {series: 'hiniku_lag_records{job="idle"}', values: 8x200}
      - {series: 'hiniku_records_total{job="idle", outcome="scored"}', values: 7x200}
      - {series: 'hiniku_records_total{job="idle", outcome="rejected"}', values: 1x200}
    promql_expr_test:
      - {expr: &fired 'count by (alertname, job) (last_over_time(ALERTS{alertstate="firing"}[1d])) > bool 0', eval_time: 200m, exp_samples: []}

  - name: one deployment loses all its workers, and another loses one of two
    interval: 1m
    input_series:
      - {series: 'hiniku_ready{job="a", instance="1"}', values: 1x5 stale}
      - {series: 'hiniku_ready{job="b", instance="1"}', values: 1x5 stale}
      - {series: 'hiniku_ready{job="b", instance="2"}', values: 1x20}
    promql_expr_test:
      - {expr: *fired, eval_time: 20m, exp_samples: [{labels: '{alertname="HinikuDown", job="a"}', value: 1}]}

  - name: a stuck worker
    interval: 1m
    input_series:
      - {series: 'hiniku_ready{job="a"}', values: 1 0x20}
      - {series: 'hiniku_lag_records{job="a"}', values: 500x20}
      - {series: 'hiniku_records_total{job="a", outcome="scored"}', values: 900x20}
    promql_expr_test:
      - expr: *fired
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="HinikuStalled", job="a"}', value: 1}
          - {labels: '{alertname="HinikuWorkerNotReady", job="a"}', value: 1}

  - name: too few workers
    interval: 1m
    input_series:
      - {series: 'hiniku_lag_records{job="a", instance="1"}', values: 8000x20}
      - {series: 'hiniku_lag_records{job="a", instance="2"}', values: 8000x20}
      - {series: 'hiniku_records_total{job="a", outcome="scored"}', values: 0+6000x20}
    promql_expr_test:
      - {expr: *fired, eval_time: 20m, exp_samples: [{labels: '{alertname="HinikuLagging", job="a"}', value: 1}]}

  - name: a producer changes its format
    interval: 1m
    input_series:
      - {series: 'hiniku_records_total{job="a", outcome="scored"}', values: 0+950x30}
      - {series: 'hiniku_records_total{job="a", outcome="rejected"}', values: 0+50x30}
    alert_rule_test:
      - alertname: HinikuDeadLetters
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations: {summary: a rejects 5% of its input.}

  - name: roots stop arriving
    interval: 1m
    input_series:
      - {series: 'hiniku_context_total{job="a", state="complete"}', values: 0+600x90}
      - {series: 'hiniku_context_total{job="a", state="missing_root"}', values: 0+400x90}
    promql_expr_test:
      - {expr: *fired, eval_time: 90m, exp_samples: [{labels: '{alertname="HinikuMissingContext", job="a"}', value: 1}]}

  - name: scores rise, fall at a low base rate, and swing on a feed too small to judge
    interval: 2m
    input_series:
      - {series: 'hiniku_score_sum{job="up", language="ja"}', values: 0+300x299 90000+600x90}
      - {series: 'hiniku_score_count{job="up", language="ja"}', values: 0+1000x390}
      - {series: 'hiniku_score_sum{job="down", language="en"}', values: 0+20x299 6000+5x90}
      - {series: 'hiniku_score_count{job="down", language="en"}', values: 0+1000x390}
      - {series: 'hiniku_score_sum{job="small", language="en"}', values: 0+1x299 300+3x90}
      - {series: 'hiniku_score_count{job="small", language="en"}', values: 0+4x390}
    promql_expr_test:
      - {expr: *fired, eval_time: 10h, exp_samples: []}
      - expr: *fired
        eval_time: 13h
        exp_samples:
          - {labels: '{alertname="HinikuScoreDrift", job="up"}', value: 1}
          - {labels: '{alertname="HinikuScoreDrift", job="down"}', value: 1}
