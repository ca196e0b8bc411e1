# From the repository's root:
#   docker build -f deploy/Dockerfile -t hiniku .                          worker and server
#   docker build -f deploy/Dockerfile -t hiniku-train --target train .     the scheduled job
# --build-arg EXTRAS="[avro,remote]" adds extras to either.

FROM python:3.11-slim AS build
ARG EXTRAS=""
ENV PIP_NO_CACHE_DIR=1 PATH=/opt/hiniku/bin:$PATH
WORKDIR /src
COPY . .
RUN python -m venv /opt/hiniku && pip install ".${EXTRAS}"

FROM build AS build-train
RUN pip install ".[train]"

FROM python:3.11-slim AS runtime
RUN useradd --uid 10001 --user-group --home-dir /var/lib/hiniku --create-home hiniku
ENV PATH=/opt/hiniku/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    HINIKU_STATE_DIR=/var/lib/hiniku/state \
    HINIKU_METRICS_HOST=0.0.0.0 \
    HINIKU_METRICS_PORT=9464 \
    HINIKU_SERVE_HOST=0.0.0.0
USER 10001:10001
WORKDIR /var/lib/hiniku

FROM runtime AS train
COPY --from=build-train /opt/hiniku /opt/hiniku
COPY deploy/retrain.sh /usr/local/bin/retrain
ENTRYPOINT ["retrain"]

FROM runtime
COPY --from=build /opt/hiniku /opt/hiniku
EXPOSE 8000 9464
ENTRYPOINT ["hiniku"]
CMD ["stream"]
