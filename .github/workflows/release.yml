# Attaches `importer` and `viewer` to a release when it is published.
name: Release

on:
  release:
    types: [published]

permissions:
  contents: write

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  binaries:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest image, so that the binaries need no newer C library than users have.
          - { os: ubuntu-22.04, name: linux-x86_64 }
          - { os: windows-2025, name: windows-x86_64 }
          - { os: macos-15, name: macos-arm64 }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      TAG: ${{ github.event.release.tag_name }}
      FOLDER: lodestone-${{ matrix.name }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo install --locked --no-track --target-dir target --root "$FOLDER" --path importer
      - run: cargo install --locked --no-track --target-dir target --root "$FOLDER" --path viewer
      - run: |
          "$FOLDER/bin/importer" cook --quality draft
          cp LICENSE-* README.md "$FOLDER"
          tar -czf "$FOLDER.tar.gz" "$FOLDER"
      - run: gh release upload --clobber -- "$TAG" "$FOLDER.tar.gz"
        env:
          GH_TOKEN: ${{ github.token }}
