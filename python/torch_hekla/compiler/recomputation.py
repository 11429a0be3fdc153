"""Random operators under activation checkpointing.

The backward pass must see the forward pass's numbers. PyTorch would rewind the generator, which it
can do only for its own devices, and which a replay could not repeat. Inductor's own random numbers,
as in dropout, come from saved seeds and need nothing here.
"""

import operator
from typing import Any

import torch
from torch._functorch import partitioners
from torch.fx import GraphModule, Node
from torch.utils.checkpoint import CheckpointPolicy

from torch_hekla.compiler.fakes import ATTENTION
from torch_hekla.compiler.patching import Patches, is_on_hekla

_DROPOUT_POSITION = 4

_patches = Patches()
install = _patches.apply


def _seeded_and_recomputed(module: GraphModule) -> list[Node]:
    return [
        node
        for node in module.graph.nodes
        if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
        and partitioners.must_recompute(node)
        and is_on_hekla(node)
    ]


def _draws(node: Node) -> bool:
    if node.target is not ATTENTION[0]:
        return True
    given = node.args[_DROPOUT_POSITION:] or [node.kwargs.get("dropout_p", 0)]
    return bool(given[0])


@_patches.replaces(partitioners, "cleanup_recompute_tags", is_stage=True)
def _(original: Any, module: GraphModule, *args: Any, **kwargs: Any) -> Any:
    # The results of what draws are saved.
    for node in filter(_draws, _seeded_and_recomputed(module)):
        for each in (node, *(user for user in node.users if user.target is operator.getitem)):
            each.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    return original(module, *args, **kwargs)


@_patches.replaces(partitioners, "functionalize_rng_ops", is_stage=True)
def _(original: Any, module: GraphModule, *args: Any, **kwargs: Any) -> Any:
    # The graph has been divided, and what it recomputes draws nothing.
    for node in _seeded_and_recomputed(module):
        del node.meta["recompute"]
    return original(module, *args, **kwargs)
