"""Makes `torch.utils.cpp_extension` find no CUDA toolkit, since Hekla cannot run what it builds."""

from torch.utils import cpp_extension

from torch_hekla.launcher.lacking import lacking
from torch_hekla.launcher.patching import replace


def install() -> None:
    refuse = lacking("the CUDA that an extension would be compiled for")
    replace({"CUDA_HOME": None, "ROCM_HOME": None, "_join_cuda_home": refuse}, cpp_extension)
