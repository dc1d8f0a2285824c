#!/usr/bin/env bash
# The install step of action.yml: install.sh VERSION RELEASES_URL
set -euo pipefail

fail() {
  # On one line, so that no input can start a workflow command of its own.
  printf '::error::%s\n' "${1//[$'\r\n']/ }" >&2
  exit 1
}

version=$1
releases=${2%/}

if [[ $version == latest ]]; then
  from=latest/download
elif [[ $version =~ ^v?([0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?)$ ]]; then
  from=download/v${BASH_REMATCH[1]}
else
  fail "version is '$version'; it must be latest, or a release such as v1.2.3"
fi
[[ $releases =~ ^(https?|file):// ]] || fail "releases-url must be an https, http or file URL"

case $RUNNER_OS-$RUNNER_ARCH in
  Linux-X64) platform=linux-amd64 ;;
  Linux-ARM64) platform=linux-arm64 ;;
  macOS-X64) platform=darwin-amd64 ;;
  macOS-ARM64) platform=darwin-arm64 ;;
  *) fail "ctrldev has no release for $RUNNER_OS on $RUNNER_ARCH; use a Linux or macOS runner" ;;
esac
archive=ctrldev-$platform.tar.gz

scratch=$(mktemp -d "$RUNNER_TEMP/ctrldev-download.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

# The address is not printed, because a mirror's may hold a password.
download() {
  curl --fail --silent --show-error --location --globoff --retry 3 --connect-timeout 20 --speed-limit 1 --speed-time 60 \
    --output "$scratch/$1" --url "$releases/$from/$1" ||
    fail "cannot download $1 of ctrldev $version; check the inputs version and releases-url"
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

download checksums.txt
expected=$(awk -v name="$archive" '$2 == name { print $1 }' "$scratch/checksums.txt")
[[ -n $expected ]] || fail "checksums.txt of ctrldev $version does not list $archive"
download "$archive"
[[ $(sha256 <"$scratch/$archive") == "$expected" ]] || fail "$archive does not match its checksum; nothing was installed"

bin=$RUNNER_TEMP/ctrldev-bin
mkdir -p "$bin"
tar -xzf "$scratch/$archive" -C "$bin"

# With a home of its own, the store is in the same place on every system.
export CTRLDEV_HOME=${CTRLDEV_HOME:-$RUNNER_TEMP/ctrldev}
installed=$(CTRLDEV_OUTPUT=text "$bin/ctrldev" version)
echo "$installed"
installed=${installed#ctrldev }

echo "$bin" >>"$GITHUB_PATH"
echo "CTRLDEV_HOME=$CTRLDEV_HOME" >>"$GITHUB_ENV"
echo "version=${installed%%,*}" >>"$GITHUB_OUTPUT"
