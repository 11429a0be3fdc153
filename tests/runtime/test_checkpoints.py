"""Saving, loading and copying keep views and sharing, and the files need no Hekla."""

import copy
import io
import pickle
import subprocess
import sys

import pytest
import safetensors.torch
import torch
from torch import nn

from support.comparison import DEVICE, DTYPES, sample


def through_a_file(value, **options):
    file = io.BytesIO()
    torch.save(value, file, **options)
    # PyTorch 2.16 reads its legacy format only as a whole pickle.
    return torch.load(io.BytesIO(file.getvalue()), weights_only=not options)


def family(base):
    return {"base": base, "view": base.t()[1::2], "row": base[2].expand(3, -1), "none": base[:0]}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "duplicate",
    [
        through_a_file,
        lambda value: through_a_file(value, _use_new_zipfile_serialization=False),
        copy.deepcopy,
    ],
    ids=["zip", "legacy", "deepcopy"],
)
def test_a_duplicate_keeps_views_and_sharing(duplicate, dtype):
    host = sample(5, 6, dtype=dtype)
    original = family(host.to(DEVICE))
    result = duplicate(original)
    for name, expected in family(host).items():
        assert result[name].device == original[name].device
        assert result[name].stride() == expected.stride()
        assert result[name].storage_offset() == expected.storage_offset()
        assert torch.equal(result[name].cpu(), expected)
    storages = {each.untyped_storage().data_ptr() for each in result.values()}
    assert storages == {result["base"].data_ptr()} != {original["base"].data_ptr()}


def test_pickle_keeps_strides_and_tied_parameters():
    weight = nn.Parameter(sample(4, 6).to(DEVICE).t()[1:])
    first, second, device = pickle.loads(pickle.dumps((weight, weight, weight.device)))
    assert first is second and first.requires_grad
    assert first.device == device == weight.device
    assert (first.stride(), first.storage_offset()) == (weight.stride(), 1)
    assert torch.equal(first.cpu(), weight.cpu())


@pytest.mark.parametrize("mmap", [False, True])
def test_map_location_moves_a_checkpoint_either_way(tmp_path, mmap):
    host = sample(7)
    for source, target in (("cpu", DEVICE), (DEVICE, "cpu"), (DEVICE, torch.device(DEVICE, 0))):
        torch.save(host.to(source), tmp_path / "x.pt")
        loaded = torch.load(tmp_path / "x.pt", map_location=target, mmap=mmap)
        assert loaded.device.type == torch.device(target).type
        assert torch.equal(loaded.cpu(), host)


def test_safetensors_keeps_tied_weights(tmp_path):
    def tied_model():
        model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4)).to(DEVICE)
        model[1].weight = model[0].weight
        return model

    saved, loaded = tied_model(), tied_model()
    safetensors.torch.save_model(saved, tmp_path / "model.safetensors")
    safetensors.torch.load_model(loaded, tmp_path / "model.safetensors")
    assert len(safetensors.torch.load_file(tmp_path / "model.safetensors")) == 3
    assert loaded[0].weight is loaded[1].weight
    torch.testing.assert_close(loaded.cpu().state_dict(), saved.cpu().state_dict(), rtol=0, atol=0)


def test_a_checkpoint_opens_in_plain_pytorch(tmp_path):
    base = torch.arange(30).view(5, 6).to(DEVICE)
    model = nn.Linear(2, 2).to(DEVICE)
    model.home = base.device  # as losses, schedulers and training arguments keep it
    torch.save({**family(base), "device": base.device}, tmp_path / "tensors.pt")
    torch.save(model, tmp_path / "model.pt")
    code = """
import sys, torch
saved = torch.load("tensors.pt", map_location="cpu")
saved["view"].zero_()
assert saved["base"][1].tolist() == [6, 0, 8, 0, 10, 0]
torch.load("model.pt", map_location="cpu", weights_only=False)(torch.ones(2))
assert "torch_hekla" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, timeout=600)
    assert torch.load(tmp_path / "tensors.pt")["device"] == base.device


class Named(nn.Module):
    def __init__(self):
        super().__init__()
        self.name = "hekla:0"
        self.layer = nn.Linear(2, 2).to(DEVICE)
        self.home = torch.device(DEVICE, 0)
        self.alias = "hekla:0"

    def forward(self, values):
        return self.layer(values)


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript_opens_in_plain_pytorch(tmp_path):
    model, ones = Named(), torch.ones(2, device=DEVICE)
    torch.jit.save(torch.jit.script(model), tmp_path / "script.pt")
    with (tmp_path / "trace.pt").open("wb") as file:
        torch.jit.save(torch.jit.trace(model, ones), file)
    torch.jit.save(
        torch.jit.trace(lambda values: values + ones, ones * 1), str(tmp_path / "function.pt")
    )
    code = f"""
import torch
models = [torch.jit.load(f"{{name}}.pt", "cpu") for name in ("script", "trace", "function")]
assert models[0].name == models[0].alias == "hekla:0"
for model, expected in zip(models, [{model(ones).tolist()}] * 2 + [[2.0, 2.0]]):
    torch.testing.assert_close(model(torch.ones(2)), torch.tensor(expected))
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, timeout=600)
    loaded = torch.jit.load(tmp_path / "script.pt")
    assert loaded.home == model.home and torch.equal(loaded(ones), model(ones))
