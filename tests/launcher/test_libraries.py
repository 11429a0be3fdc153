"""Other people's libraries under `hekla run`. `--libraries` adds requirements-libraries.txt's."""

import socket

import pytest
import torch

from programs import posed_training
from support.comparison import run_launcher
from support.folders import PROGRAMS
from support.ranks import LOOPBACK

heavy = pytest.mark.libraries
TORCHRUN = ["torchrun", "--nproc-per-node=2", "--master-addr=127.0.0.1", "--master-port={port}"]
ACCELERATE = ["accelerate", "launch", "--multi_gpu", "--num_processes=2"]


def test_libraries_believe_that_they_have_cuda(request, tmp_path):
    flags = ["--libraries"] if request.config.getoption("--libraries") else []
    cases = PROGRAMS / "posed_libraries.py"
    options = ["-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path}"]
    run_launcher("pytest", *options, *flags, cases, HEKLA_VISIBLE_DEVICES="0")


@heavy
def test_lightning_finds_mps_where_that_is_the_only_pose():
    code = """
import torch
from programs.posed_training import fit_with_lightning as fit
for accelerator in ("auto", "mps"):
    torch.testing.assert_close(fit(accelerator=accelerator), fit(accelerator="cpu"))
"""
    assert "True (mps), used: True" in run_launcher("--as", "mps", "-c", code)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("accelerate", [*ACCELERATE, "--main_process_port={port}"]),
        pytest.param("trainer", TORCHRUN, marks=heavy),
        pytest.param("lightning", ["python"], marks=heavy),
        pytest.param("fabric", ["python"], marks=heavy),
    ],
)
def test_two_ranks_end_with_the_weights_of_one_process(name, command, tmp_path):
    run_launcher(
        *(each.format(port=free_port()) for each in command),
        *(posed_training.__file__, name, tmp_path),
        GLOO_SOCKET_IFNAME=LOOPBACK,
        HEKLA_VISIBLE_DEVICES="0,0",
    )
    if name == "trainer":
        expected = posed_training.fit_with_trainer(tmp_path, use_cpu=True)
    else:
        model = posed_training.model_on_host()
        parts = model, torch.optim.SGD(model.parameters(), 0.2), posed_training.pairs()
        expected = posed_training.descend(*parts, torch.Tensor.backward)
    for rank in range(2):
        weights, device, size = torch.load(tmp_path / f"rank{rank}")
        assert (device, size) == (rank, 2)
        torch.testing.assert_close(weights, expected)
