# What macOS adds to environment.yml: the driver for its GPU.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - moltenvk>=1.4
