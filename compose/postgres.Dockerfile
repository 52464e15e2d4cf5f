# Debian's Postgres, so that the one base image serves here too. It listens only on a socket in a volume.
ARG BASE=debian:trixie-slim
FROM ${BASE}
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends postgresql-17 \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner=postgres --mode=700 /var/lib/postgresql/data
USER postgres
ENV PATH=/usr/lib/postgresql/17/bin:$PATH PGDATA=/var/lib/postgresql/data
STOPSIGNAL SIGINT
CMD [ -f "$PGDATA/PG_VERSION" ] || initdb --username=cordon --auth=trust --encoding=UTF8; \
    exec postgres -c listen_addresses=
