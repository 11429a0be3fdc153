"""Cases that run transformers' and diffusers' own models, with random weights.

Each imports its package when it is built, so that the other cases need neither.
"""

import importlib
from typing import Any

import torch
from torch import Tensor

from hekla_cli.bench.work import Setting, Work

TOLERANCE = 2e-2
ORDINARY_TOKENS = 1000  # tokens below this are ordinary text in both vocabularies


def load_quietly(name: str) -> Any:
    package = importlib.import_module(name)
    package.logging.set_verbosity_error()
    return package


@torch.inference_mode()
def cached_logits(model: Any, name: str, tokens: Tensor, **inputs: Tensor) -> list[Tensor]:
    """The logits of a prompt and of one more token, which reads the cache as decoding does.

    Generated tokens cannot be compared: with random weights, rounding decides which one is best.
    """
    prompt = model(**{name: tokens[:, :-1]}, **inputs, use_cache=True)
    step = model(**{name: tokens[:, -1:]}, **inputs, past_key_values=prompt.past_key_values)
    return [prompt.logits, step.logits]


def transcription(setting: Setting) -> Work:
    transformers = load_quietly("transformers")
    width, layers, seconds, count = setting.pick((64, 2, 1, 4), (384, 4, 30, 64), (768, 12, 30, 64))
    stack = {"layers": layers, "attention_heads": width // 64, "ffn_dim": 4 * width}
    config = transformers.WhisperConfig(
        d_model=width,
        max_source_positions=50 * seconds,
        **{f"{side}_{key}": stack[key] for side in ("encoder", "decoder") for key in stack},
    )
    model = setting.place(transformers.WhisperForConditionalGeneration(config), torch.float16)
    model.eval()
    for part in (model, model.get_encoder()):  # generate() calls them in turn
        part.forward = setting.compiled(part.forward)
    features = setting.random(1, config.num_mel_bins, 100 * seconds, dtype=torch.float16)
    tokens = torch.randint(ORDINARY_TOKENS, (1, 4)).to(setting.device)

    def run() -> list[Tensor]:
        model.generate(features, min_new_tokens=count, max_new_tokens=count)
        return []

    return Work(
        f"float16, {seconds} s of audio, {count} tokens, width {width}",
        run,
        TOLERANCE,
        is_replayable=False,
        audit=lambda: cached_logits(model, "decoder_input_ids", tokens, input_features=features),
    )


def gpt2(setting: Setting, dtype: torch.dtype) -> Any:
    """Without dropout, whose random numbers would differ between the sides."""
    transformers = load_quietly("transformers")
    width, layers = setting.pick((64, 2), (768, 12), (768, 12))
    dropout = {f"{place}_pdrop": 0.0 for place in ("embd", "attn", "resid")}
    config = transformers.GPT2Config(n_embd=width, n_layer=layers, n_head=width // 64, **dropout)
    model = setting.place(transformers.GPT2LMHeadModel(config), dtype).eval()
    model.forward = setting.compiled(model.forward)
    return model


def text_prefill(setting: Setting) -> Work:
    batch, length = setting.pick((2, 16), (1, 512), (8, 1024))
    model = gpt2(setting, torch.float16)
    tokens = torch.randint(ORDINARY_TOKENS, (batch, length)).to(setting.device)
    run = torch.inference_mode()(lambda: [model(tokens, logits_to_keep=1).logits])
    return Work(f"float16, batch {batch}, {length} tokens", run, TOLERANCE)


def text_decoding(setting: Setting) -> Work:
    count = setting.pick(4, 32, 128)
    model = gpt2(setting, torch.float16)
    tokens = torch.randint(ORDINARY_TOKENS, (1, 16)).to(setting.device)
    mask = torch.ones_like(tokens)

    def run() -> list[Tensor]:
        model.generate(tokens, attention_mask=mask, min_new_tokens=count, max_new_tokens=count)
        return []

    return Work(
        f"per token, float16, batch 1, {count} tokens, width {model.config.n_embd}",
        run,
        TOLERANCE,
        operations=count,
        is_replayable=False,
        audit=lambda: cached_logits(model, "input_ids", tokens),
    )


def video_denoising(setting: Setting) -> Work:
    diffusers = load_quietly("diffusers")
    frames, height, width = setting.pick((2, 64, 64), (4, 128, 256), (14, 576, 1024))
    narrow: dict[str, Any] = {
        "block_out_channels": (32, 32, 64, 64),
        "num_attention_heads": (1, 1, 2, 2),
        "layers_per_block": 1,
    }
    published: dict[str, Any] = {"num_attention_heads": (5, 10, 20, 20)}
    with torch.device("meta"):
        model = diffusers.UNetSpatioTemporalConditionModel(
            **setting.pick(narrow, published, published)
        )
    model = setting.compiled(setting.materialise(model, torch.float16).eval())
    batch = 2  # guidance runs each step with and without the picture
    latents = setting.random(batch * frames, 8, height // 8, width // 8, dtype=torch.float16)
    latents = latents.unflatten(0, (batch, frames))
    picture = setting.random(batch, 1, 1024, dtype=torch.float16)
    timestep = torch.tensor(1.0).to(setting.device)
    rate_motion_and_noise = torch.tensor([[6, 127, 0.02]] * batch).to(latents)

    @torch.inference_mode()
    def run() -> list[Tensor]:
        return [model(latents, timestep, picture, rate_motion_and_noise).sample]

    return Work(f"float16, {batch} × {frames} frames at {height}×{width}", run, TOLERANCE)
