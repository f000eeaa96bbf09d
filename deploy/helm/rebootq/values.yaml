image:
  # Required. Build the Dockerfile, and push it where your nodes can pull from.
  repository: ''
  # Default: the chart's appVersion.
  tag: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

# The worker's settings file. `reboot.command` or `reboot.pod` is required. RBAC follows from what is set here.
settings: {}

queue: default
logLevel: info
replicas: 2

temporal:
  # Required, as host:port.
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

metrics:
  port: 9464
  # Needs the Prometheus Operator.
  podMonitor:
    enabled: false
    labels: {}

resources:
  requests:
    cpu: 100m
    memory: 512Mi

nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ''
podLabels: {}
podAnnotations: {}
