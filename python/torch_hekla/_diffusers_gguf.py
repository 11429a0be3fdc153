"""Has diffusers' GGUF layers multiply by their packed weights on Hekla, and not expand them."""

from typing import Any

import torch
from diffusers.quantizers.gguf.utils import GGUFLinear

from torch_hekla.device.gguf import GGUF_FORMATS, gguf_linear


def install() -> None:
    expanding = GGUFLinear.forward

    def forward(layer: Any, inputs: Any) -> Any:
        format = getattr(getattr(layer.weight, "quant_type", None), "name", None)
        if (
            format not in GGUF_FORMATS
            or inputs.device != layer.weight.device
            or not inputs.is_hekla
        ):
            return expanding(layer, inputs)
        dtype = layer.compute_dtype
        if torch.is_autocast_enabled("hekla"):
            dtype = torch.get_autocast_dtype("hekla")
        # The weight's class would make the result one of its own.
        with torch._C.DisableTorchFunctionSubclass():
            return gguf_linear(inputs.to(dtype), layer.weight, format, layer.bias)

    GGUFLinear.forward = forward
