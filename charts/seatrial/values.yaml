# Set this if a recipe uses target.idleOnly or target.partners. It lets runs list the pods of every namespace,
# which is how they tell that a node's GPUs are busy.
idleOnly: false

# Runs of different namespaces take turns on a rack, for which they read the Leases of every namespace.
# Set this to withhold that right. This namespace's runs then neither wait for the others nor hold them up.
shareRacks: false

probe:
  # Further kinds that the cluster checks may get and list, in every namespace. Secrets and wildcards are refused.
  #   - {apiGroups: [cert-manager.io], resources: [clusterissuers]}
  extraRules: []

networkPolicy:
  # Set this in a namespace that denies traffic by default. It allows DNS, the API server, and all traffic among the pods of checks.
  enabled: false
  # The API server's endpoints, as in 10.0.0.1/32. With none, ports 443 and 6443 are open to every address.
  apiServerCIDRs: []
  # Further egress rules, as for an artifact repository, a proxy or a node's DCGM.
  #   - {ports: [{port: 9000}]}
  extraEgress: []

# Creates the PriorityClass seatrial-low, which the nightly recipe names. Only one release in a cluster can.
nightlyPriorityClass: false

# Set this if a recipe uses results.labelNodes. It lets runs patch nodes, which is how they label them.
labelNodes: false

# Set this if a recipe uses results.quarantine. It lets runs set and lift one taint and one condition on nodes.
quarantine: false

alerts:
  # Installs a PrometheusRule for bad trays, a red run and a stale schedule. It needs the Prometheus Operator.
  enabled: false
  # The labels by which your Prometheus selects rules, such as release: kube-prometheus-stack.
  labels: {}
  # Where to put the rule, if not in the release's namespace.
  namespace: ""
  # Alerts if no scheduled recipe has ended a run after this long. Set "" in a namespace that has no schedule.
  firstScheduledRunWithin: 48h

# WorkflowTemplates and CronWorkflows to install, as NAME: the text that `seatrial generate` wrote. Give either
#   --values FILE, for the output of `seatrial generate --format helm-values`, or
#   --set-file workflows.NAME=manifests/NAME.yaml
workflows: {}
