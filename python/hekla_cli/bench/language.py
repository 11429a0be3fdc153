"""Cases of one kernel of a language or diffusion model."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from hekla_cli.bench.operators import TOLERANCES
from hekla_cli.bench.work import Setting, Work, name_of

BFLOAT = torch.bfloat16
INT4_GROUP = 32
# A model reads each weight once for each token, so a case takes turns among this many bytes of
# weights, which no cache holds.
ROTATED_BYTES = 256 << 20

Layer = Callable[[Tensor], Tensor]


def dense_layer(setting: Setting, outputs: int, inputs: int) -> Layer:
    return partial(functional.linear, weight=setting.random(outputs, inputs, dtype=BFLOAT))


def int4_layer(setting: Setting, outputs: int, inputs: int) -> Layer:
    pairs = (setting.random(outputs, inputs // 2).abs() * 1024 % 256).byte()
    grids = setting.random(inputs // INT4_GROUP, outputs, 2, dtype=BFLOAT) / 256
    if setting.device == "cpu":  # It packs in another order.
        scales, offsets = grids.repeat_interleave(INT4_GROUP, 0).permute(2, 1, 0)
        nibbles = torch.stack([pairs >> 4, pairs & 15], 2).flatten(1)
        return partial(functional.linear, weight=(nibbles - 8.0) * scales + offsets)
    packed = torch._convert_weight_to_int4pack(pairs, 8)
    return lambda x: torch._weight_int4pack_mm(x, packed, INT4_GROUP, grids)


def few_rows(setting: Setting, make: Callable[..., Layer], rows: int, bits: int) -> Work:
    outputs, inputs = setting.pick((64, 256), (4096, 2048), (14336, 4096))
    size = outputs * inputs * bits // 8
    count = setting.pick(2, 2, math.ceil(ROTATED_BYTES / size))
    layers = [make(setting, outputs, inputs) for _ in range(count)]
    x = setting.random(rows, inputs, dtype=BFLOAT)
    return Work(
        f"{rows} rows of bfloat16 by {outputs}×{inputs} weights",
        lambda: [layer(x) for layer in layers],
        TOLERANCES[BFLOAT],
        operations=count,
        moved_bytes=size,
    )


def experts(setting: Setting, tokens: int) -> Work:
    count, outputs, inputs = setting.pick((4, 32, 64), (16, 512, 1024), (64, 1024, 2048))
    tokens = min(tokens, setting.pick(64, 1024, tokens))
    x = setting.random(tokens, inputs, dtype=BFLOAT)
    weights = setting.random(count, outputs, inputs, dtype=BFLOAT).mT
    # Each turn sends the tokens to other experts.
    choices = torch.randint(count, (max(count // tokens, 1), tokens))
    turns = functional.one_hot(choices, count).sum(1).cumsum(1).int().to(setting.device).unbind()
    return Work(
        f"{tokens} tokens, {count} experts of {outputs}×{inputs}",
        lambda: [torch._grouped_mm(x, weights, ends) for ends in turns],
        TOLERANCES[BFLOAT],
        operations=len(turns),
        flops=2 * tokens * outputs * inputs,
    )


def attention(
    setting: Setting,
    heads: tuple[int, int],
    size: int,
    dtype: torch.dtype = BFLOAT,
    causal: bool = False,
    backward: bool = False,
    decodes: bool = False,
) -> Work:
    """`heads` are those of the queries and of the keys."""
    length = setting.pick(16, 512, 4096) * (8 if decodes else 1)
    queries = 1 if decodes else length
    query, gradient = (setting.random(heads[0], queries, size, dtype=dtype)[None] for _ in range(2))
    key, value = (setting.random(heads[1], length, size, dtype=dtype)[None] for _ in range(2))
    inputs = [each.requires_grad_(backward) for each in (query, key, value)]

    def run() -> list[Tensor]:
        output = functional.scaled_dot_product_attention(
            query, key, value, is_causal=causal, enable_gqa=heads[0] != heads[1]
        )
        return list(torch.autograd.grad(output, inputs, gradient)) if backward else [output]

    flops = (14 if backward else 4) * length * query.numel() // (2 if causal else 1)
    return Work(
        f"{name_of(dtype)}, {heads[0]} heads of {size}, {queries} queries on {length} keys",
        run,
        3 * TOLERANCES[dtype],
        flops=0 if decodes else flops,
        moved_bytes=2 * key.nbytes,
    )


def flex(setting: Setting, share: int) -> Work:
    """`causal-128` through compiled flex_attention. A query sees one `share`th of the positions."""
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    length = setting.pick(16, 512, 4096)
    inputs = [setting.random(heads, length, 128, dtype=BFLOAT)[None] for heads in (32, 8, 8)]

    def shows(item: Tensor, head: Tensor, query: Tensor, key: Tensor) -> Tensor:
        return (query >= key) & (query - key < length // share)

    mask = create_block_mask(shows, None, None, length, length, setting.device)
    # The CPU's compiler would need a C++ compiler.
    attend: Any = flex_attention if setting.device == "cpu" else torch.compile(flex_attention)
    return Work(
        f"bfloat16, 32 heads of 128, {length} queries on at most {length // share} keys",
        lambda: [attend(*inputs, block_mask=mask, enable_gqa=True)],
        3 * TOLERANCES[BFLOAT],
        flops=round(4 * length * inputs[0].numel() * (1 / share - 0.5 / share**2)),
    )


CASES: dict[str, Callable[[Setting], Work]] = {
    **{
        f"{name}-rows-{rows}": partial(few_rows, make=make, rows=rows, bits=bits)
        for name, make, bits in (("bf16", dense_layer, 16), ("int4", int4_layer, 5))
        for rows in (1, 4, 16)
    },
    **{f"experts-{tokens}": partial(experts, tokens=tokens) for tokens in (8, 8192)},
    "attention-64": partial(attention, heads=(16, 16), size=64, dtype=torch.float16),
    "attention-f32": partial(attention, heads=(16, 16), size=64, dtype=torch.float32),
    **{
        f"causal-{size}{'-train' * backward}": partial(
            attention, heads=(heads, 8), size=size, causal=True, backward=backward
        )
        for heads, size in ((32, 128), (8, 256))
        for backward in (False, True)
    },
    "attention-decode": partial(attention, heads=(32, 8), size=128, decodes=True),
    "flex-causal": partial(flex, share=1),
    "flex-window": partial(flex, share=4),
}
