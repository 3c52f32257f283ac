# Converted from a RecipeResult.
apiVersion: seatrial.dev/v1
kind: Recipe
metadata:
  name: provider-managed
spec:
  platform: mistral
  gpu: gb300
  checks:
    - name: readiness
      use: constraints
      with:
        constraints:
          - {name: GPU.hardware.driver-loaded, value: "true"}
          - name: K8s.policy.devicePlugin.enabled
            value: "true"
            remediation: ask the provider for its GPU Operator
    - use: expected-resources
      with:
        namespaces: [cert-manager]
        resources: [{kind: Deployment, name: cert-manager, namespace: cert-manager}]
      needs: [readiness]
