# docs/alerts.md says what to do about each.
groups:
  - name: hiniku
    rules:
      - alert: HinikuDown
        expr: |
          count by (namespace, job) (last_over_time(hiniku_ready[1d]))
          unless count by (namespace, job) (hiniku_ready)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No worker of {{ $labels.job }} answers."

      - alert: HinikuStalled
        expr: |
          sum by (namespace, job) (hiniku_lag_records) > 100
          and sum by (namespace, job) (rate(hiniku_records_total[5m])) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has records waiting and finishes none."

      - alert: HinikuWorkerNotReady
        expr: hiniku_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is stuck, or still restoring its state."

      - alert: HinikuLagging
        expr: |
          sum by (namespace, job) (hiniku_lag_records)
          / sum by (namespace, job) (rate(hiniku_records_total[5m])) > 120
          and sum by (namespace, job) (hiniku_lag_records) > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} is over two minutes of work behind."

      - alert: HinikuDeadLetters
        expr: |
          sum by (namespace, job) (rate(hiniku_records_total{outcome="rejected"}[10m]))
          / sum by (namespace, job) (rate(hiniku_records_total[10m])) > 0.01
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} rejects {{ $value | humanizePercentage }} of its input."

      - alert: HinikuMissingContext
        expr: |
          sum by (namespace, job) (rate(hiniku_context_total{state!="complete"}[30m]))
          / sum by (namespace, job) (rate(hiniku_context_total[30m])) > 0.25
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} lacks context for {{ $value | humanizePercentage }} of its posts."

      - alert: HinikuScoreDrift
        expr: |
          abs(
            sum by (namespace, job, language) (rate(hiniku_score_sum[1h]))
            / sum by (namespace, job, language) (rate(hiniku_score_count[1h]))
            / (
              sum by (namespace, job, language) (rate(hiniku_score_sum[7d]))
              / sum by (namespace, job, language) (rate(hiniku_score_count[7d]))
            ) - 1
          ) > 0.25
          and sum by (namespace, job, language) (increase(hiniku_score_count[1h])) > 500
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The mean {{ $labels.language }} score of {{ $labels.job }} is over 25% away from its week's."
