FROM golang AS build
ARG COMMIT
RUN go build -ldflags "-X main.commit=$COMMIT" -o /manager .

FROM scratch
ENV REGION=moon
COPY charts/ /charts/
COPY --from=build /manager /manager
ENTRYPOINT ["/manager"]
