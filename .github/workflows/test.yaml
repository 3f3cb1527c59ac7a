name: Test on kind

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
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
      - name: Make room for seven nodes
        run: |
          sudo sysctl fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=524288
          sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      # A cluster that is already up outlives the tests, and so do its logs.
      - run: cargo xtask up --bare
      - run: cargo xtask test --full
      - name: Collect logs
        if: failure()
        run: find ~/.cache/quorate -path "*/tools-*/bin/kind" -exec {} export logs --name quorate "$RUNNER_TEMP/kind-logs" ";"
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: kind-logs
          path: ${{ runner.temp }}/kind-logs
