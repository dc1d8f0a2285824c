name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml
    with:
      target: test-release

  build:
    # One runner for each platform: their build caches share nothing, and would fill one disk.
    strategy:
      matrix:
        platform: [darwin-amd64, darwin-arm64, linux-amd64, linux-arm64]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
    - uses: actions/checkout@v5
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
        cache: false
    - run: make dist VERSION="$GITHUB_REF_NAME" PLATFORMS="$PLATFORM"
      env:
        GOFLAGS: -trimpath
        PLATFORM: ${{ matrix.platform }}
    - uses: actions/upload-artifact@v7
      with:
        name: ${{ matrix.platform }}
        path: dist
        if-no-files-found: error

  controllers:
    # Kubernetes publishes no controller manager or scheduler for macOS. The store looks for these before it compiles them.
    strategy:
      matrix:
        kubernetes: ["1.35", "1.36", "1.37"]
        platform: [darwin-amd64, darwin-arm64]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
    - uses: actions/checkout@v5
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
        cache: false
    - run: make dist KUBERNETES="$KUBERNETES" PLATFORMS="$PLATFORM"
      env:
        KUBERNETES: ${{ matrix.kubernetes }}
        PLATFORM: ${{ matrix.platform }}
    - uses: actions/upload-artifact@v7
      with:
        name: controllers-${{ matrix.kubernetes }}-${{ matrix.platform }}
        path: dist
        if-no-files-found: error

  publish:
    needs: [test, build, controllers]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
    - uses: actions/download-artifact@v8
    - name: Gather the archives and their checksums
      run: |
        mv ./*/*.tar.gz .
        cat ./*/checksums.txt >checksums.txt
        sha256sum --check checksums.txt
    - name: Publish them
      run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$PRERELEASE" ./*.tar.gz checksums.txt
      env:
        GH_REPO: ${{ github.repository }}
        GH_TOKEN: ${{ github.token }}
        PRERELEASE: ${{ contains(github.ref_name, '-') }}
