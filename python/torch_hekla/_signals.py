"""Runs Python's signal handlers, Ctrl-C's among them, while the main thread waits for a device."""

import atexit
import ctypes
import os
import threading

import torch

from torch_hekla._library import control

_kernels = torch.library.Library("_hekla", "IMPL")


def install() -> None:
    # A C function has no frame for Dynamo or a debugger to enter. ctypes raises what it has set.
    _kernels.impl("check_signals", ctypes.pythonapi.PyErr_CheckSignals, "CPU")
    control.watch_signals(threading.main_thread().native_id)
    if hasattr(os, "register_at_fork"):
        # A child may use the device if its parent has not. Its one thread is its main one.
        os.register_at_fork(after_in_child=lambda: control.watch_signals(threading.get_native_id()))
    atexit.register(control.unwatch_signals)
