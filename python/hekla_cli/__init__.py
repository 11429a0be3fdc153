"""The `hekla` command.

It lives outside `torch_hekla` because importing that package loads the library and takes
PyTorch's accelerator slot. The commands must not: `doctor` explains a library that fails to load,
`bench` runs CUDA beside Hekla, and `run` leaves importing torch to the program.
"""
