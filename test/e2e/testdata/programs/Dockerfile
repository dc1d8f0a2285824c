FROM golang AS builder
COPY . .
RUN go build -o /out/controller ./cmd/controller && go build -o /out/agent ./cmd/agent && go build -o /out/dump ./cmd/backup

FROM scratch AS operator
COPY --from=builder /out/controller /out/agent /usr/bin/
ENTRYPOINT ["/usr/bin/controller"]

FROM scratch AS backup
COPY --from=builder /out/dump /opt/dump
ENTRYPOINT ["/opt/dump"]
