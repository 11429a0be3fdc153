"""Cases that run a Llama-like model through transformers: Qwen3 with random weights."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from hekla_cli.bench import language
from hekla_cli.bench.generation import ORDINARY_TOKENS, cached_logits, load_quietly
from hekla_cli.bench.training import training_step
from hekla_cli.bench.work import Setting, Work

TOLERANCE = 3e-2
INT4_TOLERANCE = 0.1  # The sums are bfloat16, which is all that CUDA's operator takes.
LORA_RANK = 16


def build(setting: Setting, dtype: torch.dtype, depth: int = 28, experts: int = 0) -> Any:
    """With 28 layers at full size, it has 1.5 billion parameters."""
    transformers = load_quietly("transformers")
    width, layers, words = setting.pick((256, 1, 1024), (1024, 8, 32000), (2048, depth, 32000))
    sizes = {
        "hidden_size": width,
        "intermediate_size": 3 * width,
        "num_hidden_layers": layers,
        "num_attention_heads": width // 128,
        "num_key_value_heads": width // 256,
        "head_dim": 128,
        "vocab_size": words,
    }
    config = transformers.Qwen3Config(**sizes)
    if experts:
        # Every expert takes every token, or rounding would choose among them.
        config = transformers.Qwen3MoeConfig(
            **sizes,
            num_experts=experts,
            num_experts_per_tok=experts,
            moe_intermediate_size=width // 2,
        )
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(config)
    setting.materialise(model, dtype)
    model.model.rotary_emb = type(model.model.rotary_emb)(config).to(setting.device)
    return model.eval()


def tokens_of(setting: Setting, *shape: int) -> Tensor:
    return torch.randint(ORDINARY_TOKENS, shape).to(setting.device)


def describe(model: Any, text: str) -> str:
    return f"{text}, {model.config.num_hidden_layers} layers of {model.config.hidden_size}"


def prompt(setting: Setting, experts: int = 0) -> Work:
    model = build(setting, *((torch.bfloat16, 8) if experts else (torch.float16, 28)), experts)
    tokens = tokens_of(setting, 1, setting.pick(16, 128, 512))
    forward = setting.compiled(model.forward)
    run = torch.no_grad()(lambda: [forward(tokens, logits_to_keep=1).logits])
    return Work(describe(model, f"{tokens.numel()} tokens"), run, TOLERANCE * (2 if experts else 1))


def compiled_prompt(setting: Setting) -> Work:
    return prompt(replace(setting, compile_mode="reduce-overhead"))


def generation(setting: Setting, static: bool = False) -> Work:
    model, count = build(setting, torch.float16), setting.pick(4, 16, 64)
    tokens = tokens_of(setting, 1, 8)
    options = {"min_new_tokens": count, "max_new_tokens": count, "do_sample": False}
    if static:
        compiling = load_quietly("transformers").CompileConfig()
        compiling._compile_all_devices = True  # It knows only some devices by name.
        options |= {"cache_implementation": "static", "compile_config": compiling}  # type: ignore[dict-item]
    else:
        model.forward = setting.compiled(model.forward)

    def run() -> list[Tensor]:
        model.generate(tokens, attention_mask=torch.ones_like(tokens), **options)
        return []

    return Work(
        describe(model, f"per token, {count} tokens"),
        run,
        TOLERANCE,
        operations=count,
        is_replayable=False,
        audit=lambda: cached_logits(model, "input_ids", tokens),
    )


class Applied(nn.Module):
    """A function of rows, in the place of a linear layer."""

    def __init__(self, layer: language.Layer) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor) -> Tensor:
        return self.layer(x.flatten(0, -2)).unflatten(0, x.shape[:-1])


def replace_linear_layers(model: nn.Module, make: Callable[[nn.Linear], nn.Module]) -> None:
    for name, layer in [*model.named_modules()]:
        if isinstance(layer, nn.Linear):
            model.set_submodule(name, make(layer))


@torch.no_grad()
def captured_decoding(setting: Setting, bits: int = 16, compiles: bool = True) -> Work:
    """As examples/chat.py does it: each token replays a graph."""
    model = build(setting, torch.bfloat16 if bits == 4 else torch.float16)
    if bits == 4:
        replace_linear_layers(
            model, lambda layer: Applied(language.int4_layer(setting, *layer.weight.shape))
        )
    count, tokens = setting.pick(4, 16, 64), tokens_of(setting, 1, 8)
    cache = load_quietly("transformers").StaticCache(model.config, max_cache_len=128)
    token = tokens[:, :1].clone()

    def predict() -> None:
        token.copy_(model(token, past_key_values=cache).logits.argmax(-1))

    predict()
    step = torch.no_grad()(torch.compile(predict) if compiles else predict)
    step()
    if setting.device != "cpu":
        module = torch.get_device_module(setting.device)
        graph = module.CUDAGraph()
        with module.graph(graph):
            step()
        step = graph.replay

    def run() -> list[Tensor]:
        cache.reset()
        token.copy_(tokens[:, :1])
        for _ in range(count):
            step()
        return []

    return Work(
        describe(model, f"per token, {bits} bits"),
        run,
        INT4_TOLERANCE if bits == 4 else TOLERANCE,
        operations=count,
        is_replayable=False,
        audit=lambda: cached_logits(model, "input_ids", tokens),
    )


class Lora(nn.Module):
    def __init__(self, setting: Setting, base: nn.Linear) -> None:
        super().__init__()
        self.base = base
        self.down, self.up = (
            nn.Parameter(setting.random(*shape) / math.sqrt(base.in_features))
            for shape in ((LORA_RANK, base.in_features), (base.out_features, LORA_RANK))
        )

    def forward(self, x: Tensor) -> Any:
        return self.base(x) + nn.functional.linear(nn.functional.linear(x, self.down), self.up) * 2


def lora(setting: Setting) -> Work:
    model = build(setting, torch.float16, depth=8).train()
    replace_linear_layers(model.model, lambda layer: Lora(setting, layer))
    tokens = tokens_of(setting, *setting.pick((1, 16), (1, 256), (2, 512)))
    forward = setting.compiled(model.forward)
    return training_step(
        setting,
        describe(model, f"rank {LORA_RANK}, {tokens.numel()} tokens"),
        model,
        torch.optim.AdamW([each for each in model.parameters() if each.requires_grad]),
        lambda: forward(tokens, labels=tokens, use_cache=False).loss,
    )
