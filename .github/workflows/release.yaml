name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag is the version
        run: |
          grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          grep -qx "version: ${GITHUB_REF_NAME#v}" charts/quorate/Chart.yaml
          grep -qx "appVersion: ${GITHUB_REF_NAME#v}" charts/quorate/Chart.yaml
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /home/runner/.local/bin/micromamba
      - name: Build the image and the plugin
        run: cargo xtask dist --release
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: target/dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    env:
      # Such as registry.example.com/quorate.
      IMAGE: ${{ vars.IMAGE }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Push one image for both architectures
        if: env.IMAGE != ''
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          printenv REGISTRY_PASSWORD | buildah login --username "$REGISTRY_USER" --password-stdin "${IMAGE%%/*}"
          buildah manifest create release
          for archive in dist/quorate-image-*.tar; do buildah manifest add release "oci-archive:$archive"; done
          buildah manifest push --all release "docker://$IMAGE:${GITHUB_REF_NAME#v}"
          yq --inplace '.image.repository = strenv(IMAGE)' charts/quorate/values.yaml
      - uses: azure/setup-helm@v4
      - name: Package the chart, and draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          helm package charts/quorate --destination dist
          (cd dist && sha256sum -- *) > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --notes "See CHANGELOG.md." dist/* SHA256SUMS
