apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [sentinels.yaml, nodes.yaml, clusterd.yaml]
# The image built from configs/docker/Dockerfile, in your own registry.
images: [{name: redoubt, newName: registry.example.com/redoubt, newTag: 0.1.0}]
