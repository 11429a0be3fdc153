"""Importing Hekla leaves other devices as they were."""

import subprocess
import sys

import pytest
import torch

from support.comparison import run_python


def test_the_import_sets_no_variable():
    code = "import os, torch; old = {*os.environ}; import torch_hekla; print({*os.environ} - old)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "set()\n", result.stderr


def test_transformers_seeks_kernels_only_for_other_devices():
    code = """
        from transformers.integrations import hub_kernels
        from torch_hekla import _hub_kernels
        sought = []
        hub_kernels._kernels_kernelize = lambda model, device: sought.append(device)
        _hub_kernels.install()
        for device in ("cpu", "hekla", "cuda"):
            hub_kernels._kernels_kernelize(None, device=device)
        assert sought == ["cpu", "cuda"]
    """
    run_python(code)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="it needs a real CUDA device")
class TestBesideCuda:
    def test_backward_on_cuda_names_its_cause_and_a_remedy(self):
        code = """
            import pytest
            loss = torch.ones(2, device="cuda", requires_grad=True).square().sum()
            with pytest.raises(RuntimeError, match="one kind of GPU.*hekla run"):
                loss.backward()
            torch.ones(2, device="hekla", requires_grad=True).square().sum().backward()
        """
        run_python(code)

    def test_a_checkpoint_of_both_devices_keeps_the_overlapping_loader(self, tmp_path):
        code = f"""
            from torch.distributed import checkpoint
            checkpoint.filesystem._SerialCpuLoader = None
            saved = {{name: torch.randn(9).to(name) for name in ("cpu", "cuda", "hekla")}}
            checkpoint.save(saved, checkpoint_id={str(tmp_path)!r})
            loaded = {{name: torch.zeros_like(each) for name, each in saved.items()}}
            checkpoint.load(loaded, checkpoint_id={str(tmp_path)!r})
            assert all(torch.equal(saved[name], loaded[name]) for name in saved)
        """
        run_python(code)
