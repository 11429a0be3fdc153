# Not yet run: this workflow has only been checked with actionlint.
# It keeps the wheels as artifacts, and publishes nothing.
name: Release (not yet run)

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  MOLTENVK_VERSION: v1.4.2

jobs:
  build:
    name: Wheel for ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 300
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2025]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          repository: microsoft/vcpkg
          path: build/vcpkg
      - name: Fetch MoltenVK
        if: runner.os == 'macOS'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download "$MOLTENVK_VERSION" --repo KhronosGroup/MoltenVK --pattern MoltenVK-macos.tar --dir build
          tar -xf build/MoltenVK-macos.tar -C build
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "cibuildwheel==4.*"
      - run: cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: dist/*.whl
          if-no-files-found: error

  smoke-test:
    name: ${{ matrix.runner }} with torch ${{ matrix.torch }}
    needs: build
    if: ${{ !cancelled() }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2025]
        torch: ["2.11", "2.16"]
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
      # Only the macOS runner has a GPU. It gets no driver here, so that the wheel's own is tested.
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: smoke-test
          create-args: python=3.12 pip ${{ runner.os != 'macOS' && 'mesa-lavapipe' || '' }}
      - run: python -m pip install "torch==${{ matrix.torch }}.*" numpy ./*.whl
      - run: hekla doctor --report
