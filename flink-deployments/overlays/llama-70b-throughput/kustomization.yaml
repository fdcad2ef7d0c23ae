# Llama 3.3 70B in FP8 under load, on the GPUs of one p5: six prefill workers of one H100 feed a
# decode worker of two. With four and four, prefill is predicted to fall behind.
#   millrace plan --model RedHatAI/Llama-3.3-70B-Instruct-FP8-dynamic --kv-cache-dtype fp8
#     --hardware p5 --input-tokens 3000 --output-tokens 149 --concurrency 64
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
          millrace.model: RedHatAI/Llama-3.3-70B-Instruct-FP8-dynamic
          millrace.kv-cache-dtype: fp8
          millrace.prefill: "6"
          millrace.decode-tensor-parallel: "2"
          millrace.max-model-len: "41984"
          millrace.max-sequences: "144"
          external-resource.gpu.amount: "2"
        taskManager:
          replicas: 4
          resource: {cpu: 12, memory: 48g}
          podTemplate:
            spec:
              nodeSelector:
                node.kubernetes.io/instance-type: p5.48xlarge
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
