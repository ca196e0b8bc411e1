# Edit this file, then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [base]

components:
# - autoscaling  # needs KEDA and Prometheus
# - retraining  # needs a storage class with ReadWriteMany

images:
  - {name: hiniku, newName: registry.example.com/hiniku, newTag: 0.3.0}
  - {name: hiniku-train, newName: registry.example.com/hiniku-train, newTag: 0.3.0}

# A change here restarts the pods, one at a time. Passwords go in a Secret named hiniku.
configMapGenerator:
  - name: hiniku
    literals:
      - HINIKU_BROKER=kafka:9092
      - HINIKU_INPUT=posts
      - HINIKU_OUTPUT=sarcasm-scores
      - HINIKU_SHAPE=native
      - HINIKU_MODEL=default
