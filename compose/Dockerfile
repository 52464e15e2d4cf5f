# Cordon itself, for compose.yaml. The browser has an image of its own, which Cordon builds on its first start.
ARG BASE=debian:trixie-slim
FROM ${BASE}
ENV CORDON_HOME=/var/lib/cordon
ARG PIP_INDEX_URL

# The dependencies come first, so that a change to the source does not install them again.
COPY pyproject.toml /opt/cordon/
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates libatomic1 python3-pip \
    && pip install --quiet --no-cache-dir --root-user-action=ignore --target /tmp/uv uv \
    && export PATH="/tmp/uv/bin:$PATH" UV_DEFAULT_INDEX="$PIP_INDEX_URL" \
        SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt \
    && cd /opt/cordon && uv venv --seed && uv pip install --quiet --no-cache --requirements pyproject.toml hatchling \
    && rm -rf /tmp/uv /var/lib/apt/lists/*

COPY . /opt/cordon/
RUN cd /opt/cordon && .venv/bin/pip install --quiet --no-deps --no-build-isolation --no-index . \
    && install compose/cordon /usr/local/bin/
