"""The devices' default random number generators."""

import secrets
from collections.abc import Iterable

import torch

from torch_hekla._library import control
from torch_hekla.device.devices import DeviceLike, device_count, index_of


def default_generator(device: DeviceLike = None) -> torch.Generator:
    generator: torch.Generator = control.default_generator(index_of(device))
    return generator


class DefaultGenerators:
    """Reads like a tuple of each device's generator, but does not start Vulkan until it is read."""

    def __len__(self) -> int:
        return device_count()

    def __getitem__(self, index: int) -> torch.Generator:
        return default_generator(range(len(self))[index])


default_generators = DefaultGenerators()


def manual_seed(seed: int) -> None:
    default_generator().manual_seed(int(seed))


def manual_seed_all(seed: int) -> None:
    control.seed_all((int(seed) + 2**63) % 2**64 - 2**63)


def seed() -> None:
    default_generator().seed()


def seed_all() -> None:
    manual_seed_all(secrets.randbits(64))


def initial_seed() -> int:
    return default_generator().initial_seed()


def get_rng_state(device: DeviceLike = None) -> torch.Tensor:
    return default_generator(device).get_state()


def set_rng_state(new_state: torch.Tensor, device: DeviceLike = None) -> None:
    default_generator(device).set_state(new_state)


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
    for index, state in enumerate(new_states):
        set_rng_state(state, index)
