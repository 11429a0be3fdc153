# Not yet run: this workflow has only been checked with actionlint.
name: CI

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
  linux:
    name: Linux, on lavapipe
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
      - run: ./dev sanitize

  macos:
    name: macOS, on MoltenVK
    runs-on: macos-15
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: ./dev demo
      - run: ./dev exec hekla doctor --report
      - run: ./dev test

  windows:
    name: Windows with MSVC, on lavapipe
    runs-on: windows-2025
    timeout-minutes: 90
    defaults:
      run:
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: hekla
          create-args: python=3.12 pip glslang spirv-tools libvulkan-headers mesa-lavapipe
      - run: python -m pip install "torch==2.13.*" numpy
      - run: python -m pip install --verbose .
      - run: hekla doctor --report
