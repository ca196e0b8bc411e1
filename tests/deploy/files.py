"""Where the deployment files are, and the Prometheus queries in them."""

import json
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def read_yaml(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def alerts():
    [group] = read_yaml("prometheus/alerts.yaml")["groups"]
    return {rule["alert"]: rule["expr"] for rule in group["rules"]}


def dashboard_queries():
    dashboard = json.loads((DEPLOY / "grafana/dashboard.json").read_text())
    return [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
