# Not yet run: this workflow has only been checked with actionlint. See docs/platforms.md.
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
    env:
      DEV_SETUP: system
    steps:
      - uses: actions/checkout@v4
      - run: ./dev exec hekla doctor --report
      - run: ./dev test

  windows:
    name: Windows, gpu/ and kernels/ with MinGW
    runs-on: windows-2025
    timeout-minutes: 45
    defaults:
      run:
        shell: msys2 {0}
    steps:
      - uses: actions/checkout@v4
      - uses: msys2/setup-msys2@v2
        with:
          msystem: UCRT64
          pacboy: gcc:p cmake:p ninja:p glslang:p spirv-tools:p vulkan-headers:p gtest:p
      - run: cmake --preset core
      - run: cmake --build --preset core
      - run: ctest --preset core
