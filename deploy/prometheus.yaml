# For compose.yaml.
global:
  scrape_interval: 15s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: taskfleet
    authorization: { credentials_file: /run/secrets/metrics-token }
    static_configs:
      - targets: ["gateway:7071"]
