apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: seatrial
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "seatrial.labels" . | nindent 4 }}
rules:
  # GPUs and NICs on platforms that offer them through DRA. Each template goes with its Job.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [create]
  # Argo's executor reports each step's outputs.
  - apiGroups: [argoproj.io]
    resources: [workflowtaskresults]
    verbs: [create, patch]
  # A run reads its own Workflow, stops it if a runner cannot be scheduled, and never prunes the results of one that still exists.
  - apiGroups: [argoproj.io]
    resources: [workflows]
    verbs: [get, list, patch]
  # Results and logs are stored in ConfigMaps, and old ones are pruned.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, update, delete]
  # Each attempt's workload is a Job, and so is the run's warden.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, create, delete]
  # Under Kueue, a Job's Workload says why it is queued, or that it was preempted. One that Kueue made before its claim templates is made again.
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [list, delete]
  # A step does not wait in a queue that is missing or stopped.
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues]
    verbs: [get]
  # The runner follows the workload's pods, ends those of an interrupted check, and removes those that outlast their Job. The warden removes runners from dead nodes.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch, delete, deletecollection]
  # A check's log is its evidence.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # The pods of a multi-node check find each other through a headless Service.
  - apiGroups: [""]
    resources: [services]
    verbs: [create, delete]
  # The pods of a multi-node check authenticate each other with a key made for the attempt. No Secret can be read.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, delete]
  # NVLink between nodes needs a ComputeDomain around the check's pods.
  - apiGroups: [resource.nvidia.com]
    resources: [computedomains]
    verbs: [create, delete]
  # A Lease on each rack keeps two runs off the same GPUs. The second run watches for its release.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, update, delete]
  # A check's pods get the requests and limits that the namespace calls for, in place of its defaults.
  - apiGroups: [""]
    resources: [limitranges, resourcequotas]
    verbs: [list]
  # Events say why a pod did not start, and the runner records its own.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: seatrial
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "seatrial.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: seatrial
subjects:
  - kind: ServiceAccount
    name: seatrial
    namespace: {{ .Release.Namespace | quote }}
