# Make the token with: redoubt token create prometheus --role viewer > prometheus.token
global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: redoubt
    authorization:
      credentials_file: prometheus.token
    static_configs:
      - targets: ["127.0.0.1:8080"]

  # The `metrics-listen` of each proxy. Remove this job if you run none.
  - job_name: redoubt-proxy
    static_configs:
      - targets: ["127.0.0.1:9379"]
