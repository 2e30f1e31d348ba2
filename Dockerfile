FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags="-s -w" -o /out/saltern ./cmd/saltern && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/saltern /usr/bin/saltern
COPY --from=build --chown=65532:65532 /out/data /var/lib/saltern
COPY deploy/container.yaml /etc/saltern/saltern.yaml
USER 65532:65532
# Every command finds saltern.yaml here.
WORKDIR /etc/saltern
VOLUME /var/lib/saltern
EXPOSE 4580
HEALTHCHECK --interval=10s --start-period=5m CMD ["saltern", "health"]
ENTRYPOINT ["saltern"]
CMD ["serve"]
