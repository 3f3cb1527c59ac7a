name: Test on kind

on:
  push:
    branches: [main]
  pull_request:
  # The suite has never run on kind, and takes hours, so it runs only on request.
  workflow_dispatch:
    inputs:
      suite:
        description: The scenarios to run
        type: choice
        options: [quick, full]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: ${{ inputs.suite && 360 || 60 }}
    env:
      QUORATE_BACKEND: kind
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade scenario builds the last release.
          fetch-depth: 0
      - name: Install Rust
        run: |
          rustup toolchain install stable --profile minimal --component rustfmt,clippy
          rustup default stable
      - uses: Swatinem/rust-cache@v2
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /home/runner/.local/bin/micromamba
      - name: Make room for seven nodes, each with its own copy of the images
        run: |
          sudo sysctl fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=524288
          sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/share/swift /usr/local/.ghcup /opt/hostedtoolcache/CodeQL
          docker image prune --all --force
      # A cluster that is already up outlives the tests, and so do its logs.
      - if: ${{ !inputs.suite }}
        run: cargo xtask up
      - if: inputs.suite
        run: |
          cargo xtask up --bare
          cargo xtask test --keep-going ${{ inputs.suite == 'full' && '--full' || '' }}
      - name: Collect logs
        if: failure()
        run: find ~/.cache/quorate -path "*/tools-*/bin/kind" -exec {} export logs --name quorate "$RUNNER_TEMP/kind-logs" ";"
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: kind-logs
          path: ${{ runner.temp }}/kind-logs
