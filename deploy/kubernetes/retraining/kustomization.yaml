apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [job.yaml]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: hiniku-worker}
      spec:
        template:
          spec:
            containers:
              - name: worker
                volumeMounts: [{name: models, mountPath: /models, readOnly: true}]
            volumes:
              - {name: models, persistentVolumeClaim: {claimName: hiniku-models}}
