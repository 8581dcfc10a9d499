FROM golang:1.26.8-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -o /sluice ./tools/sluice

# DuckDB and librdkafka are linked in, but need glibc and libstdc++.
FROM debian:12.11-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl libstdc++6 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 sluice
COPY --from=build /sluice /usr/local/bin/sluice
USER sluice
ENTRYPOINT ["sluice"]
