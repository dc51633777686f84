FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /out/handoff ./cmd/handoff \
 && mkdir /out/data /out/root && mkdir -m 1777 /out/root/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/handoff /usr/local/bin/handoff
COPY --from=build --chown=65532:65532 /out/data /data
# Copying its parent keeps the mode of /tmp, which a tmpfs mounted there inherits.
COPY --from=build /out/root/ /
ENV PATH=/usr/local/bin
USER 65532:65532
VOLUME /data
EXPOSE 8080 4222
HEALTHCHECK --interval=10s --timeout=6s --start-period=2m CMD ["handoff", "healthcheck"]
ENTRYPOINT ["handoff"]
# These addresses are beyond loopback, so the configuration must have tokens.
CMD ["serve", "--config", "/etc/handoff/handoff.yaml", "--data", "/data", "--listen", ":8080", "--nats-listen", ":4222"]
