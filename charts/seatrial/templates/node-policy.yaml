{{- if and .Values.quarantine (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}
# RBAC can only grant the whole of a node. This holds the account to what is Seatrial's own, so it cannot evict or cordon.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "seatrial.clusterName" . }}
  labels: {{- include "seatrial.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status]}
  matchConditions:
    - name: seatrial
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:seatrial'
  variables:
    - name: versions
      expression: '[dyn(oldObject), dyn(object)]'
    - name: taints
      expression: >-
        variables.versions.map(n, n.spec.?taints.orValue([]).filter(t,
        t.key != 'seatrial.dev/quarantined' || t.effect != 'NoSchedule' || t.?value.orValue('') != '{{ .Release.Namespace }}'))
    - name: conditions
      expression: variables.versions.map(n, n.status.?conditions.orValue([]).filter(c, c.type != 'SeatrialFault'))
  validations:
    - message: Seatrial may change no taint but its own
      expression: variables.taints[0] == variables.taints[1]
    - message: Seatrial may change no condition but its own
      expression: variables.conditions[0] == variables.conditions[1]
    - message: Seatrial may change only the labels and annotations under seatrial.dev/
      expression: >-
        ['labels', 'annotations'].all(field, variables.versions.all(a, variables.versions.all(b,
        a.metadata[?field].orValue({}).all(key, key.startsWith('seatrial.dev/') || a.metadata[field][?key] == b.metadata[?field][?key]))))
    - message: Seatrial may change nothing else of a node
      expression: >-
        ['finalizers', 'ownerReferences'].all(field, variables.versions[0].metadata[?field] == variables.versions[1].metadata[?field]) &&
        ['spec', 'status'].all(part, variables.versions.all(a, variables.versions.all(b,
        a[part].all(field, field in ['taints', 'conditions'] || a[part][?field] == b[part][?field]))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "seatrial.clusterName" . }}
  labels: {{- include "seatrial.labels" . | nindent 4 }}
spec:
  policyName: {{ include "seatrial.clusterName" . }}
  validationActions: [Deny]
{{- end }}
