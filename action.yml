name: Set up ctrldev
description: Install ctrldev, and cache its control-plane programs and tools between runs.

inputs:
  version:
    description: A release such as v1.2.3, or latest.
    default: latest
  releases-url:
    description: Where the releases are. A mirror serves download/VERSION/FILE and latest/download/FILE below it.
    default: https://github.com/ctrldev/ctrldev/releases
  cache:
    description: Whether to cache the store and the tools that ctrldev builds.
    default: "true"

outputs:
  version:
    description: The version that was installed.
    value: ${{ steps.install.outputs.version }}

runs:
  using: composite
  steps:
  - id: install
    shell: bash
    # Inputs go through variables, so that the shell never reads them as code.
    env:
      VERSION: ${{ inputs.version }}
      RELEASES_URL: ${{ inputs.releases-url }}
    run: '"$GITHUB_ACTION_PATH/hack/action/install.sh" "$VERSION" "$RELEASES_URL"'

  - if: inputs.cache == 'true'
    uses: actions/cache@v5
    with:
      # Never the state, which has keys and kubeconfigs.
      path: |
        ${{ env.CTRLDEV_HOME }}/cache/envtest
        ${{ env.CTRLDEV_HOME }}/cache/programs
        ${{ env.CTRLDEV_HOME }}/cache/tools
      # A cache is written once, and one job may need programs that another does not.
      key: ctrldev-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-${{ steps.install.outputs.version }}-${{ hashFiles('**/go.mod', '**/Makefile', '**/ctrldev.yaml') }}
      restore-keys: ctrldev-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-
