apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: hiniku-worker}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: hiniku-worker}
  minReplicaCount: 1  # the workers report the lag, so one must run
  maxReplicaCount: 8  # no more than HINIKU_PARTITIONS
  advanced:
    horizontalPodAutoscalerConfig:
      # Each change moves state between workers, and lag grows meanwhile: so change slowly.
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 120
          policies: [{type: Pods, value: 2, periodSeconds: 300}]
        scaleDown:
          stabilizationWindowSeconds: 1800
          policies: [{type: Pods, value: 1, periodSeconds: 900}]
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus:9090
        query: sum(hiniku_lag_records{job="hiniku"})
        threshold: "10000"  # records of lag for each worker
        ignoreNullValues: "false"
    # Workers that keep up have no lag. This holds them for as long as they are busy.
    - type: cpu
      metricType: Utilization
      metadata: {value: "70"}
