"""What the benchmark runs. A case builds the same work from the same numbers on any device."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from hekla_cli.bench import (
    awkward,
    chains,
    convolutions,
    drawn,
    generation,
    inference,
    language,
    llama,
    operators,
    surface,
    training,
)
from hekla_cli.bench.work import Setting, Work

SINGLE = (1, 1, 1)

GROUPS: dict[str, dict[str, Callable[[Setting], Work]]] = {
    "kernels": {
        **{
            f"matmul-{name}{'' if order == 'nn' else '-' + order}": partial(
                operators.matmul, dtype=dtype, full=8192, order=order
            )
            for name, dtype in (("f16", torch.float16), ("bf16", torch.bfloat16))
            for order in ("nn", "nt", "tn", "tt")
        },
        "matmul-f32": partial(operators.matmul, dtype=torch.float32, full=4096),
        "conv-f16": operators.convolution,
        "attention": partial(operators.attention, backward=False),
        "attention-train": partial(operators.attention, backward=True),
        "add": partial(operators.dense, op=torch.add, operands=2, bytes_each=12),
        "cast": partial(operators.dense, op=Tensor.half, operands=1, bytes_each=6),
        "sum": partial(operators.dense, op=torch.sum, operands=1, bytes_each=4),
        "tiny-ops": operators.tiny_ops,
        "upload": operators.upload,
    },
    "memory": {
        name: partial(operators.memory_bound, bind=bind, shape=shape)
        for name, (bind, shape) in operators.MEMORY_BOUND.items()
    },
    "inference": {
        "yolov5s-single": partial(inference.detection, batches=SINGLE),
        "yolov5s-batch": partial(inference.detection, batches=(4, 8, 32)),
        **{
            f"{name}-{suffix}": partial(inference.classification, make=make, batches=batches)
            for name, make in (
                ("resnet50", inference.resnet50),
                ("mobilenet", inference.mobilenet),
                ("vit", inference.vision_transformer),
            )
            for suffix, batches in (("single", SINGLE), ("batch", (4, 8, 128)))
        },
        "resnet50-f32": partial(
            inference.classification,
            make=inference.resnet50,
            batches=(4, 8, 64),
            dtype=torch.float32,
        ),
    },
    "training": {
        "yolov5s-train": training.detector,
        "resnet50-train": training.resnet50,
        "unet3d-train": training.unet3d,
        "gpt2-train": training.gpt2,
        "lstm-train": training.lstm,
    },
    "generation": {
        "whisper-small": generation.transcription,
        "gpt2-prefill": generation.text_prefill,
        "gpt2-decode": generation.text_decoding,
        "svd-unet": generation.video_denoising,
    },
    "current": {
        "llama-prompt": llama.prompt,
        "llama-decode": llama.generation,
        "llama-lora": llama.lora,
        "llama-experts": partial(llama.prompt, experts=8),
        "diffusion-transformer": chains.diffusion_transformer,
        **{
            name: partial(inference.classification, make=make, batches=(2, 8, 32))
            for name, make in (("convnext", inference.convnext), ("swin", inference.swin))
        },
    },
    "chains": chains.CASES,
    "language": language.CASES,
    "awkward": awkward.CASES,
    "random": drawn.CASES,
    "chat": {
        "chat-f16": llama.captured_decoding,
        "chat-int4": partial(llama.captured_decoding, bits=4),
        "chat-eager": partial(llama.captured_decoding, compiles=False),
        "chat-generate": partial(llama.generation, static=True),
        "chat-prompt": llama.compiled_prompt,
    },
    **{f"conv-{name}": convolutions.cases(name) for name in convolutions.PASSES},
    **surface.GROUPS,
}
CASES = {name: build for group in GROUPS.values() for name, build in group.items()}
