# From the root of the repository: docker build -f deploy/Dockerfile -t postroom .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /image/postroom ./cmd/postroom && mkdir -m 1777 /image/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /image/ /
USER 65532:65532
# Mount the application here: postroom.yaml, its schemas and its folders.
WORKDIR /app
ENTRYPOINT ["/postroom"]
CMD ["run"]
