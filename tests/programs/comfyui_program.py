"""Samples a video with a narrow Stable Video Diffusion of random weights. test_programs.py runs it.

It starts in a checkout of ComfyUI. Its arguments are a file for the result, and ComfyUI's options.
"""

import sys

sys.path.insert(0, "")
result_file = sys.argv.pop(1)

import comfy.options  # noqa: E402

comfy.options.enable_args_parsing()

import comfy.model_management as devices  # noqa: E402
import comfy.model_patcher  # noqa: E402
import comfy.sample  # noqa: E402
import comfy.supported_models  # noqa: E402
import torch  # noqa: E402

FRAMES = 3
NARROW = {
    "model_channels": 64,
    "channel_mult": [1],
    "num_res_blocks": [1],
    "transformer_depth": [1],
    "transformer_depth_output": [1, 1],
    "transformer_depth_middle": 1,
    "context_dim": 16,
    "time_context_dim": 16,
    "image_size": 32,
    "out_channels": 4,
    "num_classes": "sequential",
    "use_spatial_transformer": True,
    "legacy": False,
    "extra_ff_mix_layer": True,
    "use_spatial_context": True,
    "merge_strategy": "learned_with_images",
    "merge_factor": 0.0,
    "video_kernel_size": [3, 1, 1],
}

kind = comfy.supported_models.SVD_img2vid
config = kind({**kind.unet_config, **NARROW})
config.set_inference_dtype(devices.unet_dtype(), None)
model = config.get_model({})
torch.manual_seed(0)
for weight in model.parameters():
    weight.detach().copy_(torch.randn(weight.shape) / 2 / weight[:1].numel() ** 0.5)
patcher = comfy.model_patcher.ModelPatcher(
    model, devices.get_torch_device(), devices.unet_offload_device()
)
noise, picture = torch.randn(2, FRAMES, 4, 8, 8)
prompts = [[[each, {"concat_latent_image": picture[:1]}]] for each in torch.randn(2, 1, 1, 16)]
with torch.inference_mode():
    video = comfy.sample.sample(patcher, noise, 2, 2.5, "euler", "karras", *prompts, noise * 0)
weight = next(model.diffusion_model.parameters())
torch.save((video.cpu(), getattr(weight, "is_hekla", False), weight.dtype), result_file)
