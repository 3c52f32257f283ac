apiVersion: aicr.run/v1beta2
kind: RecipeResult
metadata:
  appliedOverlays: [base, provider-managed]
criteria: {service: mistral, accelerator: gb300}
constraints:
  - {name: GPU.hardware.driver-loaded, value: "true"}
  - {name: K8s.policy.devicePlugin.enabled, value: "true", remediation: ask the provider for its GPU Operator}
componentRefs:
  - name: gpu-operator
    namespace: gpu-operator
    overrides: {install: false}
    expectedResources: [{kind: Deployment, name: gpu-operator}]
  - name: cert-manager
    namespace: cert-manager
    overrides: {install: true}
    expectedResources: [{kind: Deployment, name: cert-manager}]
validation:
  deployment: {checks: [expected-resources]}
