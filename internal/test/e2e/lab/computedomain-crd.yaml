# The part of the NVIDIA DRA driver's API that Seatrial writes. The tests answer in the driver's place.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: computedomains.resource.nvidia.com
spec:
  group: resource.nvidia.com
  scope: Namespaced
  names: {kind: ComputeDomain, plural: computedomains, singular: computedomain}
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [channel, numNodes]
              x-kubernetes-validations:
                - {rule: self == oldSelf, message: the spec is immutable}
              properties:
                numNodes: {type: integer, minimum: 0}
                channel:
                  type: object
                  required: [resourceClaimTemplate]
                  properties:
                    resourceClaimTemplate:
                      type: object
                      required: [name]
                      properties:
                        name: {type: string}
