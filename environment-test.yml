# What the tests add to environment.yml. Their Python packages are in requirements-test.txt.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gtest
  - vulkan-validation-layers
