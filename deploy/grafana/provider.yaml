apiVersion: 1
providers:
  - {name: Hiniku, type: file, options: {path: /etc/grafana/dashboards}}
