"""The devices' default random number generators."""

import torch

from torch_hekla._library import control
from torch_hekla.device.devices import DeviceLike, index_of


def default_generator(device: DeviceLike = None) -> torch.Generator:
    generator: torch.Generator = control.default_generator(index_of(device))
    return generator


def manual_seed(seed: int) -> None:
    default_generator().manual_seed(int(seed))


def manual_seed_all(seed: int) -> None:
    control.seed_all((int(seed) + 2**63) % 2**64 - 2**63)


def initial_seed() -> int:
    return default_generator().initial_seed()


def get_rng_state(device: DeviceLike = None) -> torch.Tensor:
    return default_generator(device).get_state()


def set_rng_state(new_state: torch.Tensor, device: DeviceLike = None) -> None:
    default_generator(device).set_state(new_state)
