ARG BASE=debian:trixie-slim
FROM ${BASE}

# Cordon adds `apt/` to the build context: the operator's mirror and its CA, if there is one.
COPY apt/ /tmp/apt/
RUN export APT_CONFIG=/tmp/apt/apt.conf DEBIAN_FRONTEND=noninteractive \
    && apt-get update \
    && apt-get upgrade --yes \
    && apt-get install --yes --no-install-recommends \
        chromium-headless-shell python3 fontconfig tzdata \
        fonts-liberation fonts-dejavu-core fonts-noto-core fonts-noto-cjk fonts-noto-color-emoji \
    && rm -rf /tmp/apt /var/lib/apt/lists/* /var/cache/apt /usr/share/doc \
    && find / -xdev -perm /6000 -type f -exec chmod a-s {} +

# A start reads from /usr/lib, not through /lib, and its Python too: see orchestrator/sandbox/programs.py.
COPY sandbox_image/ /usr/lib/cordon/sandbox_image/
WORKDIR /usr/lib/cordon
ENV FONTCONFIG_FILE=/usr/lib/cordon/sandbox_image/fonts.conf
# The root is read-only at run time, so the caches are written now. The fonts' must be in a later layer than the
# fonts: a layer rounds the times that the cache records, and every start would then scan them again.
RUN rm -rf /usr/share/fontconfig/conf.avail && fc-cache --force && ldconfig /usr/lib/*-linux-gnu \
    && cp /usr/bin/python3 . && ./python3 -c "import sandbox_image.main, sandbox_image.relay"

USER 65532:65532
ENV HOME=/tmp LANG=C.UTF-8
ENTRYPOINT ["./python3", "-S", "-c", "from sandbox_image.main import main; main()"]
