"""Hekla, a GPU device for PyTorch on Vulkan. Importing it adds "hekla" and `torch.hekla`."""

import torch

from torch_hekla import device

torch.utils.rename_privateuse1_backend("hekla")
torch._register_device_module("hekla", device)
torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
