"""diffusers' Stable Video Diffusion pipeline, small and with random weights, matches the CPU."""

import copy

import diffusers
import pytest
import torch
import transformers
from PIL import Image

from support.comparison import DEVICE, sample, to_host

SIDE, FRAMES, WIDTH = 16, 3, 32


def small_pipeline():
    unet = diffusers.UNetSpatioTemporalConditionModel(
        block_out_channels=(WIDTH, 2 * WIDTH),
        down_block_types=("CrossAttnDownBlockSpatioTemporal", "DownBlockSpatioTemporal"),
        up_block_types=("UpBlockSpatioTemporal", "CrossAttnUpBlockSpatioTemporal"),
        layers_per_block=1,
        num_attention_heads=2,
        cross_attention_dim=WIDTH,
        addition_time_embed_dim=WIDTH,
        projection_class_embeddings_input_dim=3 * WIDTH,
    )
    autoencoder = diffusers.AutoencoderKLTemporalDecoder(
        block_out_channels=(WIDTH, WIDTH), down_block_types=("DownEncoderBlock2D",) * 2
    )
    vision = transformers.CLIPVisionConfig(
        hidden_size=WIDTH,
        projection_dim=WIDTH,
        intermediate_size=WIDTH,
        num_hidden_layers=1,
        num_attention_heads=2,
    )
    scheduler = diffusers.EulerDiscreteScheduler(
        prediction_type="v_prediction",
        timestep_type="continuous",
        use_karras_sigmas=True,
        sigma_min=0.002,
        sigma_max=700.0,
    )
    return diffusers.StableVideoDiffusionPipeline(
        autoencoder.eval(),
        transformers.CLIPVisionModelWithProjection(vision).eval(),
        unet.eval(),
        scheduler,
        transformers.CLIPImageProcessor(),
    )


@pytest.mark.parametrize(
    ("dtype", "tolerance"),
    [(torch.float32, 1e-3), pytest.param(torch.float16, 3e-2, marks=pytest.mark.slow)],
)
def test_a_picture_becomes_the_same_video(dtype, tolerance):
    pipeline = small_pipeline()
    picture = Image.fromarray(sample(SIDE, SIDE, 3, dtype=torch.uint8, high=255).numpy())
    latents = sample(1, FRAMES, 4, SIDE // 2, SIDE // 2)

    def video(device, dtype):
        return copy.deepcopy(pipeline).to(device, dtype)(
            picture,
            height=SIDE,
            width=SIDE,
            num_frames=FRAMES,
            num_inference_steps=2,
            latents=latents.to(dtype),
            generator=torch.Generator().manual_seed(0),
            output_type="pt",
        )

    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        ours = to_host(video(DEVICE, dtype).frames).float()
    theirs = video("cpu", torch.float32).frames
    assert ours.shape == (1, FRAMES, 3, SIDE, SIDE)
    assert (ours - theirs).norm() <= tolerance * (theirs - theirs.mean()).norm()
