# Llama 3.3 70B in FP8 for long prompts and few streams: prefill and decode on two H100s each, on
# two p5 nodes. Where all four GPUs can be in one node, the shared layout is predicted to be faster.
#   millrace plan --model nvidia/Llama-3.3-70B-Instruct-FP8 --kv-cache-dtype fp8 --hardware p5
#     --gpus 4 --layout split --input-tokens 7000 --output-tokens 128
#     --first-token-ms 1000 --between-tokens-ms 20
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: millrace
resources:
  - ../p5
patches:
  - patch: |
      apiVersion: flink.apache.org/v1beta1
      kind: FlinkDeployment
      metadata: {name: millrace}
      spec:
        flinkConfiguration:
          millrace.model: nvidia/Llama-3.3-70B-Instruct-FP8
          millrace.kv-cache-dtype: fp8
          millrace.prefill: "1"
          millrace.tensor-parallel: "2"
          millrace.max-model-len: "131072"
          millrace.max-sequences: "63"
          external-resource.gpu.amount: "2"
        taskManager:
          replicas: 2
          resource: {cpu: 12, memory: 48g}
  - target: {kind: FlinkDeployment}
    patch: |
      - op: replace
        path: /spec/taskManager/podTemplate/spec/containers/0/resources/limits/nvidia.com~1gpu
        value: 2
      - op: replace
        path: /spec/taskManager/podTemplate/spec/containers/0/resources/limits/vpc.amazonaws.com~1efa
        value: 8
      - op: copy
        from: /spec/taskManager/podTemplate/spec/containers/0/resources/limits
        path: /spec/taskManager/podTemplate/spec/initContainers/0/resources/limits
      - op: add
        path: /spec/taskManager/podTemplate/spec/initContainers/0/resources/limits/memory
        value: 16Gi
  - target: {kind: Deployment, name: millrace-bridge}
    patch: |
      # Long enough for a new node to download 73 GB at 50 MB/s.
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --max-pause=1800
