FROM scratch
COPY root/ restart.sh manager /
