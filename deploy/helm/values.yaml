# Secrets are named here and made elsewhere: see docs/cluster.md.

# Built from deploy/Containerfile.
image:
  repository: ptxd
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

clusterDomain: cluster.local

# Must be true to run without TLS, or with neither tokens nor client certificates.
insecure: false

tls:
  enabled: true
  # Each has tls.crt, tls.key and ca.crt.
  nodeSecret: ptxd-node
  proxySecret: ptxd-proxy

auth:
  # Has the key `tokens`, with lines of ROLE[@TENANT] NAME TOKEN. Empty for no tokens.
  tokensSecret: ptxd-tokens
  # Mutual TLS, if not empty: from a client certificate's common name, or "*", to ROLE[@TENANT].
  certificateRoles: {}

# The shared tier, if there is a bucket.
s3:
  bucket: ""
  prefix: ptxd
  region: us-east-1
  # For a store other than AWS.
  endpoint: ""
  # Has AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps AWS_SESSION_TOKEN.
  credentialsSecret: ""
  # In place of that Secret: the AWS SDK's own search, which finds a service account's role.
  awsCredentials: false
  # Has ca.crt, for an endpoint with a private CA.
  caSecret: ""

node:
  replicas: 3
  # The daemon's flags, without their dashes.
  config:
    max-cache-size: 40GiB
    workers: 4
    worker-memory: 4GiB
    drain-delay: 5
    drain-timeout: 300
  storage:
    size: 50Gi
    # The cluster's default if empty.
    className: ""
  resources:
    requests: {cpu: 4, memory: 4Gi}
    # Keep it above workers times worker-memory, since passing it ends the whole container.
    limits: {memory: 18Gi}
  serviceAccountAnnotations: {}
  nodeSelector: {}
  tolerations: []

proxy:
  replicas: 2
  service:
    type: ClusterIP
    annotations: {}
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 2Gi}
  nodeSelector: {}
  tolerations: []

# Each list holds NetworkPolicy peers.
networkPolicy:
  enabled: true
  # Who may call the proxy. The default is the pods of this namespace.
  clients:
    - podSelector: {}
  # Who may read the metrics.
  monitoring:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  # Where the object store is. If empty, any address at the endpoint's port.
  objectStore: []
  # More egress rules for the nodes.
  extraEgress: []

# A Job after each install and upgrade.
warm:
  enabled: false
  targets: []
  # With these two, it compiles what an image holds. Without, what each node's clients use.
  image: ""
  paths: []
  # As workload.secret, but an admin's if there is no image. If empty, ptxd-client or ptxd-admin.
  secret: ""
  resources:
    requests: {cpu: 500m, memory: 1Gi}

# An example: a Job that runs a program of an unmodified CUDA image on an AMD GPU.
workload:
  enabled: false
  image: ""
  command: []
  env: {}
  # Has ca.crt, and a compiler's `token`, or else its tls.crt and tls.key.
  secret: ptxd-client
  # The groups that own /dev/kfd and /dev/dri/renderD* on the hosts.
  supplementalGroups: []
  resources:
    limits: {amd.com/gpu: 1}
  nodeSelector: {}
  tolerations: []
