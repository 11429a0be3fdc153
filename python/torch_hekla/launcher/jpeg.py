"""torchvision's JPEG operators for "cuda". The host's codec stands in for NVIDIA's."""

import torch

_library = torch.library.Library("image", "IMPL")


def _decode(files: list[torch.Tensor], mode: int, device: torch.device) -> list[torch.Tensor]:
    return [torch.ops.image.decode_jpeg(file, mode, False).to(device) for file in files]


def _encode(images: list[torch.Tensor], quality: int) -> list[torch.Tensor]:
    return [torch.ops.image.encode_jpeg(each.cpu(), quality).to(each.device) for each in images]


def install() -> None:
    _library.impl("decode_jpegs_cuda", _decode, "CPU")
    _library.impl("encode_jpegs_cuda", _encode, "PrivateUse1")
