apiVersion: v1
kind: Service
metadata:
  name: hiniku-worker
  labels: {app.kubernetes.io/name: hiniku-worker}
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # a stuck worker is the one most worth scraping
  selector: {app.kubernetes.io/name: hiniku-worker}
  ports: [{name: metrics, port: 9464}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: hiniku-worker}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: hiniku-worker}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: hiniku-worker}
spec:
  # No replica count, so that applying this again does not undo scaling.
  serviceName: hiniku-worker
  podManagementPolicy: Parallel
  # State holds posts' text, and only a running worker expires it. Kafka can rebuild it.
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
  selector:
    matchLabels: {app.kubernetes.io/name: hiniku-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: hiniku-worker}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # they would add HINIKU_* variables of their own
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: hiniku
          args: [stream]
          envFrom:
            - configMapRef: {name: hiniku}
            - secretRef: {name: hiniku, optional: true}
          ports: [{name: metrics, containerPort: 9464}]
          resources:
            requests: {cpu: "1", memory: 600Mi}
            limits: {cpu: "1", memory: 1Gi}  # the worker sizes its threads from this quota
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/hiniku}
            - {name: tmp, mountPath: /tmp}  # for a model from a remote address
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
