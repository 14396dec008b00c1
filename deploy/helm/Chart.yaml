apiVersion: v2
name: taskfleet
description: taskfleet's gateways and workers, on a Redis and an S3 store of your own.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
