"""Whole networks under torch.compile, and the products and convolutions that they are built of."""

import copy

import pytest
import torch
import torch.nn.functional as F
import torchvision
import transformers
from torch import nn
from torch._dynamo.testing import CompileCounterWithBackend

from hekla_cli.bench import networks
from support.comparison import DEVICE, laid_out, run_python, sample
from support.compiled import assert_compiled_matches_cpu, fresh_compiler, launches_of  # noqa: F401
from torch_hekla.compiler import decompositions


class Logits(nn.Module):
    def __init__(self):
        super().__init__()
        dropout = {f"{place}_pdrop": 0.0 for place in ("embd", "attn", "resid")}
        config = transformers.GPT2Config(vocab_size=101, n_embd=32, n_layer=2, n_head=2, **dropout)
        self.model = transformers.GPT2LMHeadModel(config)

    def forward(self, tokens):
        return self.model(tokens, use_cache=False).logits


def vision_transformer():
    model = torchvision.models.VisionTransformer(16, 4, 2, 2, 32, 64, num_classes=10)
    nn.init.normal_(model.heads.head.weight, std=0.1)
    return model


def small_resnet():
    model = torchvision.models.ResNet(torchvision.models.resnet.BasicBlock, [1, 1, 1, 1], 10)
    model.layer3 = model.layer4 = nn.Identity()
    model.fc = nn.Linear(128, 10)
    return model


MODELS = {
    "resnet": (small_resnet, lambda batch: sample(batch, 3, 24, 24)),
    "vit": (vision_transformer, lambda batch: sample(batch, 3, 16, 16)),
    "gpt2": (Logits, lambda batch: torch.randint(101, (batch, 12))),
    "unet3d": (lambda: networks.UNet3d(4, classes=4), lambda batch: sample(batch, 1, 16, 16, 16)),
    "resnet50": (lambda: networks.resnet50(4, 10), lambda batch: sample(batch, 3, 64, 64)),
}


def relative_error(results, expected):
    ours, theirs = (
        torch.cat([t.flatten().double().cpu() for t in side]) for side in (results, expected)
    )
    return ((ours - theirs).norm() / theirs.norm()).item()


@pytest.mark.parametrize(
    "name", [*list(MODELS)[:4], pytest.param("resnet50", marks=pytest.mark.slow)]
)
def test_training_matches_eager_over_batch_sizes_with_one_compile(name):
    make, draw = MODELS[name]
    # In float32, rounding through untrained norms would hide a small fault.
    dtype = torch.float64 if name == "resnet50" else torch.float32
    eager = make().to(DEVICE, dtype)
    ours, counter = copy.deepcopy(eager), CompileCounterWithBackend("inductor")
    compiled = torch.compile(ours, fullgraph=True, backend=counter)
    for batch in (3, 5, 2):
        inputs = draw(batch).to(DEVICE)
        inputs = inputs.to(dtype) if inputs.is_floating_point() else inputs
        torch._dynamo.mark_dynamic(inputs, 0)
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            outputs = [compiled(inputs), eager(inputs)]
            gradients = [
                torch.autograd.grad(output.sin().sum(), list(model.parameters()))
                for output, model in zip(outputs, (ours, eager))
            ]
        torch.testing.assert_close(*outputs, atol=1e-4, rtol=1e-4)
        assert relative_error(*gradients) < 1e-4
        torch.testing.assert_close(ours.state_dict(), eager.state_dict())
    assert counter.frame_count == 1


@pytest.mark.parametrize(
    "name", ["gpt2", *(pytest.param(name, marks=pytest.mark.slow) for name in ("resnet", "unet3d"))]
)
def test_autocast_is_no_further_from_float32_than_eager(name):
    make, draw = MODELS[name]
    exact, inputs = make(), draw(4)
    model, counter = copy.deepcopy(exact).to(DEVICE), CompileCounterWithBackend("inductor")

    def gradients(model, inputs, is_mixed):
        with torch.autocast(DEVICE, torch.float16, enabled=is_mixed):
            output = model(inputs)
        return output, *torch.autograd.grad(output.float().sin().sum(), list(model.parameters()))

    expected = gradients(exact, inputs, False)
    eager = gradients(model, inputs.to(DEVICE), True)
    compiled, inputs = torch.compile(model, fullgraph=True, backend=counter), inputs.to(DEVICE)
    torch._dynamo.mark_dynamic(inputs, 0)
    ours = gradients(compiled, inputs, True)
    assert ours[0].stride() == eager[0].stride()
    assert relative_error(ours, expected) < 2 * relative_error(eager, expected)
    gradients(compiled, inputs[1:].clone(), True)
    assert counter.frame_count == 1


@pytest.mark.parametrize("layout", ["dense", "channels_last", "stepped"])
@pytest.mark.parametrize("axes", [1, 2, 3])
def test_chains_of_convolutions_with_gradients(axes, layout):
    convolve, transposed = getattr(F, f"conv{axes}d"), getattr(F, f"conv_transpose{axes}d")

    def chain(x, first, second, depthwise, bias):
        y = convolve(x, first, bias, stride=2, padding=1).relu()
        y = transposed(y, second, bias, stride=2, output_padding=1, groups=2)
        y = convolve(y.tanh(), depthwise, padding=2, dilation=2, groups=8)
        return y, y.flatten(1).sin()

    taps = [3] * axes
    shapes = [(2, 4, *[6] * axes), (8, 4, *taps), (8, 4, *taps), (8, 1, *taps), (8,)]
    x, *weights = (sample(*shape) / 4 for shape in shapes)
    learnt = [each.requires_grad_() for each in (laid_out(x, layout), *weights)]
    assert_compiled_matches_cpu(chain, *learnt, atol=2e-4, rtol=1e-4)


def test_attention_with_gradients():
    def attend(packed, mask):
        query, key, value = packed.permute(2, 0, 3, 1, 4)
        plain = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        masked = F.scaled_dot_product_attention(query[0], key[0], value[0, ..., :8], mask)
        return plain.transpose(1, 2).flatten(2), masked

    packed = sample(2, 9, 3, 4, 16).requires_grad_()
    assert_compiled_matches_cpu(attend, packed, sample(9, 9), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_what_follows_a_product_or_a_convolution_joins_its_launch(dtype):
    def feed_forward(x, weight, bias):
        return F.gelu(F.linear(x, weight, bias)) * bias + x

    def block(x, weight, bias):
        return (F.conv2d(x, weight[..., None, None], bias) * bias[:, None, None] + x).relu()

    image = laid_out(sample(2, 32, 16, 16, dtype=dtype), "channels_last")
    weights = sample(32, 32, dtype=dtype) / 6, sample(32, dtype=dtype)
    loose = {"atol": 1e-2, "rtol": 1e-2} if dtype == torch.float16 else {}
    for function, x in ((feed_forward, sample(512, 32, dtype=dtype)), (block, image)):
        assert_compiled_matches_cpu(function, x, *weights, **loose)
        ours = [each.to(DEVICE) for each in (x, *weights)]
        assert len(launches_of(torch.compile(function), *ours)) == 1


@torch.no_grad()
def test_attention_reads_its_projection_where_it_is():
    layer = nn.MultiheadAttention(32, 2, batch_first=True).eval()
    nn.init.normal_(layer.in_proj_bias)
    ours, x = copy.deepcopy(layer).to(DEVICE), sample(3, 10, 32)
    compiled = torch.compile(lambda x: ours(x, x, x, need_weights=False)[0], fullgraph=True)
    torch.testing.assert_close(compiled(x.to(DEVICE)).cpu(), layer(x, x, x)[0])
    names = [launch.operator for launch in launches_of(compiled, x.to(DEVICE))]
    attention = next(place for place, name in enumerate(names) if "::_scaled_dot" in name)
    assert "addmm" in names[attention - 1]


def test_inference_norms_by_tables_match_the_cpu(monkeypatch):
    monkeypatch.setattr(decompositions, "FEWEST_TABULATED_ELEMENTS", 0)
    model = nn.Sequential(nn.BatchNorm2d(8), nn.ReLU(), nn.GroupNorm(2, 8)).eval()
    for tensor in (*model.parameters(), model[0].running_mean, model[0].running_var):
        tensor.detach().uniform_(0.5, 2)
    x = sample(4, 8, 16, 16)
    with torch.no_grad():
        ours = torch.compile(copy.deepcopy(model).to(DEVICE), fullgraph=True)(x.to(DEVICE))
        torch.testing.assert_close(ours.cpu(), model.double()(x.double()).float())


PROGRAM = """
    torch_hekla.pose_as()
    import sys
    assert "torch._inductor.compile_fx" not in sys.modules
    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.GELU()).cuda()
    x = torch.randn(4, 8, device="cuda")

    def step(x):
        with torch.autocast("cuda"):
            return model(x + torch.ones(8, device="cuda").to("cuda")).float().softmax(1)

    for mode in ("default", "reduce-overhead", "max-autotune"):
        compiled = torch.compile(step, mode=mode, fullgraph=True)
        for _ in range(3):
            torch.testing.assert_close(compiled(x), step(x), atol=1e-3, rtol=1e-3)
    print(torch._dynamo.utils.counters["inductor"]["fxgraph_cache_miss"])
"""


def test_a_cuda_program_compiles_with_no_compiler_into_readable_cached_code(tmp_path):
    settings = {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path), "CXX": "no-compiler", "CC": "no-compiler"}
    first = run_python(PROGRAM, TORCH_LOGS="output_code", **settings)
    assert "void compute()" in first.stderr and int(first.stdout) > 0
    assert int(run_python(PROGRAM, **settings).stdout) == 0
