# What building Hekla and running its demo need. requirements-test.txt adds the tests' packages.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pytorch-cpu=2.13
  - torchvision=0.28
  - glslang>=16
  - spirv-tools
  - libvulkan-headers
  - libvulkan-loader
  - mesa-lavapipe>=25
  - cmake>=3.25
  - ninja
  - ccache
  - scikit-build-core
  - pyyaml
  - transformers
  - timm
  - pillow
