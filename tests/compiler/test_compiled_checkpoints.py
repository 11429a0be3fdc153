"""Activation checkpointing under torch.compile."""

import copy

import pytest
import torch
import torch.nn.functional as F
import transformers
from torch.utils.checkpoint import checkpoint

from support.comparison import DEVICE, sample
from support.compiled import assert_compiled_matches_cpu, fresh_compiler  # noqa: F401


def checkpointed(function):
    return lambda *arguments: checkpoint(function, *arguments, use_reentrant=False)


def test_attention_is_recomputed_and_matches_the_cpu():
    @checkpointed
    def block(x):
        return F.scaled_dot_product_attention(x * 2, x, x, is_causal=True).sin()

    x = sample(1, 2, 8, 16).requires_grad_()
    assert_compiled_matches_cpu(block, x, atol=1e-4, rtol=1e-4)
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda each: saved.append(each) or each, abs):
        torch.compile(block, fullgraph=True)(x.to(DEVICE))
    assert len(saved) == 1


RANDOM_LINEAR_MAPS = {
    "attention": lambda x: F.scaled_dot_product_attention(x.detach(), x.detach(), x, dropout_p=0.5),
    "dropout": lambda x: F.dropout(x, 0.5),
    "eager draw": lambda x: x * torch.poisson(torch.ones_like(x)),
}


@pytest.mark.parametrize(
    "options",
    [{}, {"mode": "reduce-overhead"}, {"backend": "aot_eager"}],
    ids=["inductor", "replayed", "aot_eager"],
)
@pytest.mark.parametrize("name", RANDOM_LINEAR_MAPS)
def test_the_backward_pass_sees_the_draws_of_the_forward_pass(name, options):
    block = checkpointed(lambda x: RANDOM_LINEAR_MAPS[name](x).square())
    compiled = torch.compile(block, fullgraph=True, **options)
    x, totals = sample(2, 2, 8, 16).to(DEVICE).requires_grad_(), set()
    for _ in range(4):
        total = compiled(x).sum()
        (gradient,) = torch.autograd.grad(total, x)
        # For given draws the total is a quadratic form.
        torch.testing.assert_close((gradient * x).sum(), 2 * total, rtol=1e-5, atol=0)
        totals.add(total.item())
    assert len(totals) == 4


@pytest.mark.parametrize("dropout", [0.0, 0.3])
def test_a_language_model_has_the_gradients_that_it_has_without_checkpoints(dropout):
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "vocab_size": 50}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "attention_dropout": dropout}
    eager = transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes, **heads)).to(DEVICE)
    ours, tokens = copy.deepcopy(eager), torch.randint(50, (2, 9)).to(DEVICE)
    ours.gradient_checkpointing_enable({"use_reentrant": False})
    ours.disable_input_require_grads()

    def gradients(model):
        torch.manual_seed(1)
        logits = model.train()(tokens, use_cache=False).logits
        return torch.autograd.grad(logits.sin().sum(), list(model.parameters()))

    compiled = torch.compile(ours, fullgraph=True)
    torch.testing.assert_close(gradients(compiled), gradients(eager), atol=1e-4, rtol=1e-4)
