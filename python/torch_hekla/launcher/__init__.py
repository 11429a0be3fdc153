"""Make PyTorch's names for CUDA and MPS mean Hekla.

A device's name is translated where it enters PyTorch: in `torch.device`, in the functions that
take a `device`, and in checkpoints. Operators are untouched, so posing costs them nothing.
"""

from hekla_cli.run import POSES, pose_in_children
from torch_hekla.device.devices import _lazy_call
from torch_hekla.launcher import autocast, cuda, data_parallel, distributed, mps, names, warm_up


def pose_as(*devices: str) -> None:
    """Make `devices`, out of "cuda" and "mps", mean Hekla; both if none is given.

    It does for a notebook what `hekla run` does for a script. It holds for the rest of this
    process and for the Python processes that it starts, and a later call can only add a device.
    """
    for device in devices:
        if device not in POSES:
            raise ValueError(f"Hekla cannot pose as {device!r}; it can pose as 'cuda' and 'mps'")
    added = set(devices or POSES) - names.posed
    if not added:
        return
    if not names.posed:
        mps.honour_variables()
        names.install()
        autocast.install()
        _lazy_call(warm_up.prepare_for_detection)
    names.posed.update(added)
    if "cuda" in added:
        cuda.install()
        data_parallel.install()
        distributed.install()
    if "mps" in added:
        mps.install()
    pose_in_children(names.posed)
