# A whole deployment to try: docker compose -f deploy/compose.yaml up --build
# Nothing here has a login, so every port stays on loopback.
name: hiniku

x-hiniku: &hiniku
  build: {context: .., dockerfile: deploy/Dockerfile}
  read_only: true
  cap_drop: [ALL]
  restart: unless-stopped

x-after-topic: &after-topic
  topic: {condition: service_completed_successfully}

services:
  kafka:
    image: apache/kafka:4.1.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: /opt/kafka/bin/kafka-cluster.sh cluster-id --bootstrap-server kafka:19092
      interval: 10s
      timeout: 30s
      retries: 12

  topic:
    image: apache/kafka:4.1.0
    depends_on:
      kafka: {condition: service_healthy}
    command: >
      /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092
      --create --if-not-exists --topic posts --partitions 8

  feed:
    <<: *hiniku
    depends_on: *after-topic
    init: true
    entrypoint: [python, /feed.py, "kafka:19092", posts]
    volumes: ["./feed.py:/feed.py:ro"]

  worker:
    <<: *hiniku
    depends_on: *after-topic
    environment:
      HINIKU_BROKER: kafka:19092
      HINIKU_INPUT: posts
      HINIKU_OUTPUT: sarcasm-scores
    volumes: [/var/lib/hiniku]  # unnamed, so that each copy under --scale has its own state
    stop_grace_period: 60s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/readyz')"]
      start_period: 60s

  http:
    <<: *hiniku
    command: [serve]
    ports: ["127.0.0.1:8000:8000"]

  prometheus:
    image: prom/prometheus:v3.5.0
    command: [--config.file=/etc/hiniku/prometheus.yaml, --storage.tsdb.path=/prometheus]
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/hiniku:ro"]

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/hiniku.json
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/hiniku.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/hiniku.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/hiniku.json:ro
