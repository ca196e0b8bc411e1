global:
  scrape_interval: 15s
  evaluation_interval: 1m

rule_files: [alerts.yaml]

scrape_configs:
  # One job for each deployment: the alerts and the dashboard group by it.
  - job_name: hiniku
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 9464
