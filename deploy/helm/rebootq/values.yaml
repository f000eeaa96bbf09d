image:
  # A released chart names its own image here. From a checkout, build the Dockerfile and name where you pushed it.
  repository: ''
  # Default: the chart's appVersion.
  tag: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

# For a small cluster with no Temporal server: one pod that runs a Temporal of its own, on a volume.
embedded:
  enabled: false
  size: 2Gi
  # Default: the cluster's. The pod's own node can be rebooted only if other nodes can attach the volume too.
  storageClass: ''
  # A claim of your own, in place of the one that the chart makes.
  existingClaim: ''

# The worker's settings. `reboot.command` or `reboot.pod` is required, except that `embedded` defaults to
# `reboot.pod`. RBAC follows from what is set here.
# Put quotes around such items as 'on' and '010', which Helm would turn into true and 8.
settings: {}
# In place of `settings`, the text of a settings file, which reaches the worker unchanged:
# --set-file settingsFile=settings.yaml
settingsFile: ''
# Runs `rebootq config check` in a pod before each install and upgrade, which stops if the settings are not valid.
# Without it, the chart still checks the settings' keys and the form of most values.
checkSettings: false

queue: default
logLevel: info
# With `embedded` there is one worker, or none if this is 0.
replicas: 2

temporal:
  # As host:port. Required without `embedded`.
  address: ''
  namespace: default
  # A Secret with the key `api-key`. It turns TLS on.
  apiKeySecret: ''
  tls:
    # Each of the three below turns it on too.
    enabled: false
    # A Secret with `ca.crt`, for a server whose certificate no public authority has signed.
    caSecret: ''
    # A Secret with `tls.crt` and `tls.key`, for mutual TLS.
    clientSecret: ''
    serverName: ''

ssh:
  # A Secret that becomes ~/.ssh, with such keys as `id_ed25519`, `known_hosts` and `config`.
  secret: ''

# As in a container and a pod: for IPMI_PASSWORD, a webhook's URL, scripts or a second kubeconfig.
env: []
envFrom: []
volumes: []
volumeMounts: []

serviceAccount:
  create: true
  # Default: named after the release.
  name: ''
rbac:
  create: true
  # Lets the workers list and watch namespaces, so that `rebootq/hold`, `rebootq/hold-until` and `rebootq/window`
  # count on a namespace too.
  watchNamespaces: false

metrics:
  port: 9464
  # Needs the Prometheus Operator.
  podMonitor:
    enabled: false
    labels: {}

# Puts the workers in their nodes' network, for BMCs or ssh servers that pods cannot reach. The namespace must
# admit privileged pods. Each worker then needs a node of its own, where it opens `metrics.port`.
hostNetwork: false
# As in a pod, for names that the cluster's DNS does not know: [{ ip: 10.0.9.11, hostnames: [w1-bmc] }]
hostAliases: []

resources:
  requests:
    cpu: 100m
    memory: 512Mi
  limits:
    # `auto` is 1Gi, which is enough for 5,000 nodes and 150,000 pods. It sets no limit with `embedded`, hooks,
    # more than four slots or another memory request, and neither does null.
    # docs/performance.md has the sizes.
    memory: auto

nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ''
podLabels: {}
podAnnotations: {}
