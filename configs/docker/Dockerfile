# From the top of the checkout: docker build -f configs/docker/Dockerfile -t redoubt .

FROM debian:12 AS build
WORKDIR /source
COPY . .
RUN scripts/package

FROM debian:12-slim
# The user has a fixed id, because Kubernetes checks runAsNonRoot by number.
# /etc/redoubt is removed, because the fleet secret that the package generates must not stay in an image.
RUN --mount=type=bind,from=build,source=/source/build/packages,target=/packages \
    groupadd --gid 10001 redoubt \
    && useradd --uid 10001 --gid redoubt --home-dir /data --shell /usr/sbin/nologin redoubt \
    && install -d -o redoubt -g redoubt /data \
    && apt-get update \
    && apt-get install -y --no-install-recommends /packages/redoubt_*.deb ca-certificates \
    && rm -rf /etc/redoubt /var/lib/apt/lists/*
USER 10001:10001
WORKDIR /data
EXPOSE 6379 8080 26379
CMD ["redoubt-server", "--bind", "0.0.0.0"]
