ARG BASE_IMAGE=gcr.io/distroless/static:nonroot

FROM golang:1.26 AS build
WORKDIR /workspace
# The modules get a layer of their own, which an edit to the code does not invalidate.
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# `skaffold debug` sets this to switch the optimiser off.
ARG SKAFFOLD_GO_GCFLAGS
RUN CGO_ENABLED=0 go build -gcflags="${SKAFFOLD_GO_GCFLAGS}" -o /manager ./cmd

FROM ${BASE_IMAGE}
COPY --from=build /manager /manager
USER 65532:65532
ENTRYPOINT ["/manager"]
