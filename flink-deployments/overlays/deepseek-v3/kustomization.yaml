# DeepSeek-V3 on two p5en nodes: prefill on the eight H200s of one, and decode on the other's.
# With half as many streams or many more, the shared layout is predicted to be faster.
#   millrace plan --model deepseek-ai/DeepSeek-V3 --max-model-len 131072 --hardware p5en --nodes 2
#     --input-tokens 3000 --output-tokens 500 --concurrency 128
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: millrace
resources:
  - ../p5en
patches:
  - patch: |
      apiVersion: flink.apache.org/v1beta1
      kind: FlinkDeployment
      metadata: {name: millrace}
      spec:
        flinkConfiguration:
          millrace.model: deepseek-ai/DeepSeek-V3
          millrace.prefill: "1"
          millrace.tensor-parallel: "8"
          millrace.max-model-len: "131072"
          millrace.max-sequences: "201"
          external-resource.gpu.amount: "8"
        taskManager:
          replicas: 2
          resource: {cpu: 48, memory: 192g}
  - target: {kind: FlinkDeployment}
    patch: |
      - op: replace
        path: /spec/taskManager/podTemplate/spec/containers/0/resources/limits/nvidia.com~1gpu
        value: 8
      - op: replace
        path: /spec/taskManager/podTemplate/spec/containers/0/resources/limits/vpc.amazonaws.com~1efa
        value: 16
      - op: replace
        path: /spec/taskManager/podTemplate/spec/containers/0/resources/limits/hugepages-2Mi
        value: 5Gi
      - op: copy
        from: /spec/taskManager/podTemplate/spec/containers/0/resources/limits
        path: /spec/taskManager/podTemplate/spec/initContainers/0/resources/limits
      - op: add
        path: /spec/taskManager/podTemplate/spec/initContainers/0/resources/limits/memory
        value: 64Gi
  - target: {kind: Deployment, name: millrace-bridge}
    patch: |
      # Long enough for a new node to download 690 GB at 100 MB/s.
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --max-pause=7200
