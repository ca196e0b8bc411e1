apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: hiniku-models}
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 5Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: hiniku-retrain}
spec:
  schedule: "0 3 * * 1"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 14400
      podFailurePolicy:
        rules:
          - action: FailJob  # a worse model would be just as bad on a second try
            onExitCodes: {operator: In, values: [1]}
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            fsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: retrain
              image: hiniku-train
              args: [/decisions/decisions.csv, /models]
              resources:
                requests: {cpu: "2", memory: 4Gi}
                limits: {cpu: "2", memory: 4Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: decisions, mountPath: /decisions, readOnly: true}
                - {name: models, mountPath: /models}
                - {name: scratch, mountPath: /tmp, subPath: tmp}
                - {name: scratch, mountPath: /var/lib/hiniku, subPath: home}
          volumes:
            # Yours: the volume where your moderation tool saves its decisions.
            - {name: decisions, persistentVolumeClaim: {claimName: moderation-decisions}}
            - {name: models, persistentVolumeClaim: {claimName: hiniku-models}}
            - {name: scratch, emptyDir: {}}
