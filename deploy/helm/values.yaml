image:
  # Required: where you pushed the image of deploy/Dockerfile.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullSecrets: []

# A Secret of yours, with the keys REDIS_URL, ADMIN_TOKEN and METRICS_TOKEN. It also has AWS_ACCESS_KEY_ID and
# AWS_SECRET_ACCESS_KEY, unless the service account gives access to the bucket.
secretName: taskfleet

# Registers the two tokens before the first installation. Turn it off if Redis has its tokens.
createTokens: true

# The taskfleet namespace of the workers and the tokens.
fleetNamespace: default

s3:
  # Required: s3://BUCKET or s3://BUCKET/PREFIX.
  location: ""
  region: ""
  # For a store other than Amazon's.
  endpoint: ""

serviceAccount:
  annotations: {}

# For every pod: variables such as OTEL_EXPORTER_OTLP_ENDPOINT, and files such as Redis's authority.
env: {}
volumes: []
volumeMounts: []

gateway:
  replicas: 2
  retention: 24h
  # How long open calls have to finish.
  graceSeconds: 25
  # A Secret of type kubernetes.io/tls. With it, both ports speak TLS.
  tlsSecretName: ""
  maxUnavailable: 1
  resources:
    requests: { cpu: 500m, memory: 256Mi }
    limits: { memory: 1Gi }
  nodeSelector: {}
  tolerations: []

worker:
  # Not used with KEDA.
  replicas: 2
  # What a worker offers, and what its pod requests.
  cpus: 2
  # Other resources to offer, such as `gpu: 1`. Give the pod the same under `resources`.
  offers: {}
  # How long running tasks have to finish. The rest run again elsewhere, and use up no retry.
  graceSeconds: 60
  cacheSize: 4GB
  maxUnavailable: 25%
  # A worker offers its memory limit as the resource `memory`.
  resources:
    limits: { memory: 4Gi }
  nodeSelector: {}
  tolerations: []

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}
  # With gateway.tlsSecretName.
  tlsConfig: {}

# Needs KEDA, and a Prometheus that scrapes the gateways and labels their series with `namespace` and `service`, as the
# ServiceMonitor does.
keda:
  enabled: false
  prometheusUrl: ""
  minWorkers: 0
  maxWorkers: 20
  # How long demand must stay low before workers are removed.
  cooldownSeconds: 300
