"""Hekla's changes to Inductor leave the compiles of other devices alone."""

import pytest
import torch
from torch._inductor import scheduler, utils

from support.comparison import run_python
from torch_hekla.compiler.patching import Patches

# Makes PyTorch lack a name at the moment when Hekla looks for it, as after a renaming.
WITHOUT_A_NAME = """
    import importlib, os
    from torch_hekla.compiler import installation

    *module, name = os.environ["MISSING"].split(".")
    attempt = installation._attempt

    def attempt_without(part):
        if part != os.environ["PART"]:
            return attempt(part)
        owner = importlib.import_module(".".join(module))
        original = vars(owner).pop(name)
        try:
            return attempt(part)
        finally:
            setattr(owner, name, original)

    installation._attempt = attempt_without
    x, function = torch.randn(4, 4), torch.compile(lambda x: x @ x)
    torch.testing.assert_close(function(x), x @ x)
    try:
        function(x.to("hekla"))
    except Exception as error:
        print(error)
"""


@pytest.mark.parametrize(
    ("part", "missing"),
    [
        ("backend", "torch._inductor.utils.is_big_gpu"),
        ("backend", "torch._inductor.utils.get_fused_kernel_name"),
        ("interface", "torch._subclasses.fake_impls.op_implementations_dict"),
    ],
)
def test_a_missing_private_name_fails_only_heklas_compiles(part, missing, tmp_path):
    settings = {"PART": part, "MISSING": missing, "TORCHINDUCTOR_CACHE_DIR": str(tmp_path)}
    message = run_python(WITHOUT_A_NAME, **settings).stdout
    assert "cannot compile for hekla" in message and missing.split(".")[-1] in message


def test_other_graphs_reach_the_originals_whatever_their_signatures():
    class Inductor:
        @staticmethod
        def stage(graph, *, new_option):
            return new_option

    patches = Patches()
    patches.replaces(Inductor, "stage", is_stage=True)(lambda original, graph: "replaced")
    patches.apply()
    graph = torch.fx.symbolic_trace(lambda x: x)
    assert Inductor.stage(graph, new_option="original") == "original"
    next(iter(graph.graph.nodes)).meta["val"] = torch.empty(0, device="hekla")
    assert Inductor.stage(graph) == "replaced"


def test_inductor_does_not_take_hekla_for_the_machines_gpu():
    torch.compile(torch.sin)(torch.ones(3, device="hekla"))
    assert scheduler.is_gpu("hekla") and "hekla" not in [*utils.GPU_TYPES]
    assert utils.get_gpu_type() != "hekla"
