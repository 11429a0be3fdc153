"""Other people's quantised layers keep their weights packed, and give the CPU's results."""

import copy

import gguf
import pytest
import torch
import transformers

from support.comparison import DEVICE, laid_out, mirrored, sample
from support.products import DTYPES, ROW_COUNTS, assert_is_product, peak_memory_of

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def bnb():
    import bitsandbytes

    return bitsandbytes


def test_flux_runs_from_gguf_without_expanding_a_weight():
    import diffusers
    from diffusers.quantizers.gguf.utils import GGUFLinear, GGUFParameter

    model = diffusers.FluxTransformer2DModel(
        num_layers=1,
        num_single_layers=1,
        attention_head_dim=128,
        num_attention_heads=2,
        joint_attention_dim=32,
        pooled_projection_dim=32,
    ).eval()
    kinds = gguf.GGMLQuantizationType.Q4_0, gguf.GGMLQuantizationType.Q8_0
    for number, (name, layer) in enumerate([*model.named_modules()]):
        if isinstance(layer, torch.nn.Linear):
            packed = GGUFLinear(layer.in_features, layer.out_features, False, torch.float32)
            blocks = gguf.quantize(layer.weight.detach().numpy(), kinds[number % 2])
            packed.weight = GGUFParameter(torch.from_numpy(blocks), quant_type=kinds[number % 2])
            packed.bias = layer.bias
            model.set_submodule(name, packed)
    inputs = [sample(1, 4, 64), sample(1, 2, 32), sample(1, 32), torch.tensor([0.5])]
    inputs += [torch.zeros(4, 3), torch.zeros(2, 3)]

    with torch.no_grad():
        expected = model(*inputs).sample
        model.to(DEVICE)
        inputs, results = [each.to(DEVICE) for each in inputs], []
        peak = peak_memory_of(lambda: results.append(model(*inputs).sample))
    # On the CPU, diffusers rounds the expanded weights to float16.
    torch.testing.assert_close(results[0].cpu(), expected, rtol=2e-3, atol=2e-3)
    assert peak < 256 * 256 * 4


@pytest.mark.libraries
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("kind", ["nf4", "fp4"])
@pytest.mark.parametrize("shape", [(96, 256), (33, 192), (7, 75)])
def test_four_bit_products_and_gradients_match_the_expanded_weights(
    bnb, shape, kind, nested, dtype
):
    packed, state = bnb.functional.quantize_4bit(
        sample(*shape).to(DEVICE), quant_type=kind, compress_statistics=nested
    )
    on_host = bnb.functional.QuantState.from_dict(state.as_dict(), "cpu")
    weights = bnb.functional.dequantize_4bit(packed.cpu(), on_host)
    torch.testing.assert_close(bnb.functional.dequantize_4bit(packed, state).cpu(), weights)
    for count in ROW_COUNTS:
        rows = laid_out(sample(count, shape[1], dtype=dtype), "stepped" if count % 2 else "dense")
        gradient, leaf = sample(count, shape[0], dtype=dtype), mirrored(rows, DEVICE)
        assert_is_product(bnb.matmul_4bit(leaf, packed.t(), state), rows, weights.T)
        bnb.matmul_4bit(leaf.requires_grad_(), packed.t(), state).backward(gradient.to(DEVICE))
        assert_is_product(leaf.grad, gradient, weights)


@pytest.mark.libraries
@pytest.mark.parametrize("threshold", [0.0, 2.0])
@pytest.mark.parametrize("rows", [1, 5, 40])
def test_int8_layers_match_the_cpu(bnb, rows, threshold):
    layer = bnb.nn.Linear8bitLt(100, 37, has_fp16_weights=False, threshold=threshold).half().eval()
    x = sample(rows, 100, dtype=torch.half)
    actual = copy.deepcopy(layer).to(DEVICE)(x.to(DEVICE))
    torch.testing.assert_close(actual.cpu(), layer.to("cpu")(x), rtol=1e-2, atol=1e-2)


@pytest.mark.libraries
@pytest.mark.parametrize("name", ["AdamW", "AdEMAMix", "SGD", "Lion", "RMSprop", "Adagrad"])
def test_8_bit_optimisers_match_the_cpu(bnb, name):
    start, gradients = sample(67, 101), sample(4, 67, 101)

    def change(device):
        weight = torch.nn.Parameter(start.to(device, copy=True))
        options = {"momentum": 0.9} if name == "SGD" else {}
        optimiser = getattr(bnb.optim, f"{name}8bit")([weight], 0.01, weight_decay=0.1, **options)
        for gradient in gradients:
            weight.grad = gradient.to(device, copy=True)
            optimiser.step()
        assert optimiser.state[weight]["state1"].dtype == torch.uint8
        return weight.detach().cpu() - start

    # A state that lies between two codes may take either.
    expected = change("cpu")
    assert (change(DEVICE) - expected).norm() < 2e-3 * expected.norm()


@pytest.mark.libraries
def test_qlora_trains_without_expanding_a_weight(bnb, tmp_path):
    import peft

    config = transformers.LlamaConfig(
        vocab_size=32,
        hidden_size=512,
        intermediate_size=1024,
        num_hidden_layers=1,
        num_attention_heads=4,
    )
    transformers.LlamaForCausalLM(config).save_pretrained(tmp_path)
    four_bits = transformers.BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=True
    )
    model = transformers.AutoModelForCausalLM.from_pretrained(
        tmp_path, quantization_config=four_bits, device_map=DEVICE
    )
    model = peft.get_peft_model(model, peft.LoraConfig(r=8, target_modules=["q_proj", "v_proj"]))
    optimiser = bnb.optim.AdamW8bit([p for p in model.parameters() if p.requires_grad], 1e-3)
    tokens, losses = torch.randint(32, (1, 4), device=DEVICE), []

    def step():
        loss = model(tokens, labels=tokens).loss
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        losses.append(loss.item())

    step()
    assert max(peak_memory_of(step) for _ in range(3)) < 512 * 512 * 2
    assert losses == sorted(set(losses), reverse=True)
