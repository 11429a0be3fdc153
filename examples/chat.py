"""Streams a language model's reply, and prints how many tokens it makes in a second.

    python examples/chat.py "Why is the sky blue?" --bits 4

The prompt runs eagerly. The step that makes one token is compiled and then captured as a graph, so
that a token costs the host one call. Each step takes the last token from the device, so the next is
under way while the host prints.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.nn.functional as F
import transformers
from transformers.pytorch_utils import Conv1D

import torch_hekla  # noqa: F401

Tensor = torch.Tensor
GROUP = 32  # Weights that share a scale and an offset.


def quantise(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Nibbles, and a scale and an offset for each group: weight ≈ (nibble - 8) × scale + offset."""
    groups = weight.float().unflatten(1, (-1, GROUP))
    low, high = groups.aminmax(dim=2, keepdim=True)
    scales = ((high - low) / 15).clamp(min=1e-6).to(weight.dtype)
    offsets = (low + 8 * scales.float()).to(weight.dtype)
    nibbles = ((groups - offsets) / scales + 8).round().clamp(0, 15).flatten(1).byte()
    return nibbles, torch.cat([scales, offsets], 2).transpose(0, 1).contiguous()


class Int4Linear(torch.nn.Module):
    """A linear layer on PyTorch's own 4-bit operator."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self.features = len(weight)
        nibbles, grids = quantise(F.pad(weight, (0, 0, 0, -self.features % 8)))
        tiles = next(count for count in (8, 4, 2) if weight.size(1) % (16 * count) == 0)
        pairs = nibbles[:, ::2] << 4 | nibbles[:, 1::2]
        self.packed = torch.nn.Buffer(torch._convert_weight_to_int4pack(pairs, tiles))
        self.grids = torch.nn.Buffer(grids)
        self.bias = bias

    def forward(self, input: Tensor) -> Tensor:
        rows = torch._weight_int4pack_mm(input.flatten(0, -2), self.packed, GROUP, self.grids)
        result = rows[:, : self.features].reshape(*input.shape[:-1], self.features)
        return result if self.bias is None else result + self.bias


@torch.no_grad()
def to_four_bits(model: torch.nn.Module, device: str = "hekla") -> None:
    """Packs one layer at a time, so the device never holds the whole model in 16 bits."""
    for name, layer in [*model.named_modules()]:
        if isinstance(layer, torch.nn.Linear | Conv1D):
            weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
            if weight.size(1) % GROUP == 0:
                model.set_submodule(name, Int4Linear(weight.to(device).contiguous(), layer.bias))


class Decoder:
    """Greedy decoding of up to `length` tokens, those of the prompt included."""

    @torch.no_grad()
    def __init__(self, model: Any, length: int, compiles: bool = True) -> None:
        self._model = model
        self._cache = transformers.StaticCache(model.config, max_cache_len=length)
        self._token = torch.zeros(1, 1, dtype=torch.long, device=model.device)
        self._step(self._token)  # This makes the cache's tensors.
        step: Callable[[Tensor], None] = torch.compile(self._step) if compiles else self._step
        step(self._token)
        module = torch.get_device_module(model.device)
        self._graph = module.CUDAGraph()
        with module.graph(self._graph):
            step(self._token)

    def _step(self, tokens: Tensor) -> None:
        logits = self._model(tokens, past_key_values=self._cache, logits_to_keep=1).logits
        self._token.copy_(logits.argmax(-1))

    @torch.no_grad()
    def reply(self, prompt: Tensor, count: int) -> Iterator[int]:
        self._cache.reset()
        self._step(prompt.to(self._token.device))
        on_host = torch.empty_like(self._token, device="cpu").pin_memory()
        arrived = torch.get_device_module(self._token.device).Event()
        for left in reversed(range(count)):
            on_host.copy_(self._token, non_blocking=True)
            arrived.record()
            if left:
                self._graph.replay()
            arrived.synchronize()
            yield int(on_host)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompt")
    parser.add_argument(
        "--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct", help="a name or a folder"
    )
    parser.add_argument("--bits", type=int, choices=(4, 16, 32), default=16, help="of each weight")
    parser.add_argument("--tokens", type=int, default=256, help="the most to make")
    parser.add_argument("--eager", action="store_true", help="start sooner, without torch.compile")
    options = parser.parse_args()
    if options.tokens < 1:
        parser.error("--tokens must be at least 1")

    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    dtype = torch.float32 if options.bits == 32 else torch.float16
    model = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype=dtype)
    if options.bits == 4:
        to_four_bits(model)
    text = options.prompt
    if tokenizer.chat_template:
        turn = {"role": "user", "content": text}
        text = tokenizer.apply_chat_template([turn], tokenize=False, add_generation_prompt=True)
    prompt = tokenizer(
        text, return_tensors="pt", add_special_tokens=not tokenizer.chat_template
    ).input_ids
    if prompt.numel() == 0:
        parser.error("the prompt is empty")
    # The decoder needs room for its two trial steps.
    decoder = Decoder(model.to("hekla"), prompt.numel() + options.tokens + 1, not options.eager)

    listed = model.generation_config.eos_token_id
    ends = {tokenizer.eos_token_id, *(listed if isinstance(listed, list) else [listed])}
    streamer, times = transformers.TextStreamer(tokenizer), []
    for token in decoder.reply(prompt, options.tokens):
        times.append(time.perf_counter())
        if token in ends:
            break
        streamer.put(torch.tensor([token]))
    streamer.end()
    if len(times) > 1:
        print(f"{len(times)} tokens, {(len(times) - 1) / (times[-1] - times[0]):.1f} a second")


if __name__ == "__main__":
    main()
