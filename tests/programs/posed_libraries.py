"""Libraries that know only CUDA and MPS give the CPU's results. test_libraries.py runs this."""

import contextlib
import copy
import pickle
from unittest import mock

import pytest
import torch
from torch import nn

from programs.posed_training import (
    fit_with_fabric,
    fit_with_lightning,
    fit_with_trainer,
    llama,
    sentences,
)

heavy = pytest.mark.libraries
pytestmark = pytest.mark.filterwarnings("ignore")
# 16-bit arithmetic rounds differently on each device.
SIXTEEN_BITS = {"rtol": 2e-2, "atol": 2e-2}


@contextlib.contextmanager
def on_the_device():
    """Gives a set that ends with the operators whose kernels ran. There must be some."""
    operators = set()
    with torch.hekla.profile_kernels() as kernels:
        yield operators
    operators.update(each.operator for each in kernels)
    assert operators and not torch.hekla.cpu_fallbacks()


def assert_same_on_both(compute, **tolerances):
    """`compute` takes the name of a device."""
    torch.manual_seed(0)
    expected = compute("cpu")
    torch.manual_seed(0)
    with on_the_device():
        actual = compute("cuda")
    torch.testing.assert_close(actual, expected, check_device=False, **tolerances)


def as_on_a_mac(accelerator):
    """Lightning offers mps only on an Arm processor."""
    from lightning.fabric.accelerators import MPSAccelerator

    MPSAccelerator.is_available.cache_clear()
    return mock.patch("platform.processor", lambda: "arm" if accelerator == "mps" else "x86_64")


@heavy
@pytest.mark.parametrize("fit", [fit_with_lightning, fit_with_fabric])
@pytest.mark.parametrize("accelerator", ["auto", "gpu", "cuda", "mps"])
def test_lightning_trains(fit, accelerator):
    with as_on_a_mac(accelerator), on_the_device():
        weights = fit(accelerator=accelerator, devices=1)
    torch.testing.assert_close(weights, fit(accelerator="cpu"))


@heavy
@pytest.mark.parametrize("fit", [fit_with_lightning, fit_with_fabric])
@pytest.mark.parametrize("precision", ["16-mixed", "bf16-mixed"])
def test_lightning_trains_in_mixed_precision(fit, precision):
    dtype = torch.bfloat16 if precision.startswith("b") else torch.float16
    with as_on_a_mac("gpu"), on_the_device():
        weights = fit(dtype, accelerator="gpu", devices=1, precision=precision)
    torch.testing.assert_close(weights, fit(accelerator="cpu"), rtol=0, atol=3e-3)


@heavy
def test_lightning_trains_where_mps_is_the_default_device():
    with as_on_a_mac("mps"), on_the_device(), torch.device("mps"):
        weights = fit_with_lightning(accelerator="mps", devices=1)
    torch.testing.assert_close(weights, fit_with_lightning(accelerator="cpu"))


def test_trainer_takes_bf16_and_tf32(tmp_path):
    try:
        with on_the_device():
            weights = fit_with_trainer(tmp_path, torch.bfloat16, bf16=True, tf32=True)
    finally:
        torch.backends.fp32_precision = "none"
    expected = fit_with_trainer(tmp_path, use_cpu=True)
    torch.testing.assert_close(weights, expected, rtol=0, atol=3e-3)


def test_llama_is_one_graph():
    def logits(device):
        model = llama().to(device)
        run = model if device == "cpu" else torch.compile(model, fullgraph=True)
        with torch.no_grad():
            return run(sentences()[:2].to(device), use_cache=False).logits

    assert_same_on_both(logits)


def test_transformers_compiles_decoding_with_a_static_cache():
    def generate(device):
        options = {"max_new_tokens": 4, "do_sample": False, "cache_implementation": "static"}
        return llama().to(device).generate(sentences()[:1].to(device), **options)

    counters = torch._dynamo.utils.counters
    counters.clear()
    expected, actual = generate("cpu"), generate("cuda")
    assert actual.is_hekla and torch.equal(actual.cpu(), expected)
    assert counters["stats"]["unique_graphs"] > 0 and not counters["graph_break"]


def with_lora(model):
    import peft

    model = peft.get_peft_model(model, peft.LoraConfig(r=2, target_modules=["q_proj", "v_proj"]))
    generator = torch.Generator().manual_seed(3)
    for weight in (each for each in model.parameters() if each.requires_grad):
        weight.detach().copy_(torch.randn(weight.shape, generator=generator) / 4)
    return model


def take_a_step(model, device):
    tokens = sentences().to(device)
    trained = [each for each in model.parameters() if each.requires_grad]
    loss = model(tokens, labels=tokens).loss
    loss.backward()
    torch.optim.SGD(trained, 0.5).step()
    return loss, trained


@heavy
def test_a_lora_adapter_is_saved_and_loaded(tmp_path):
    import peft

    def logits(device):
        model = with_lora(llama().to(device))
        take_a_step(model, device)
        model.save_pretrained(tmp_path / device)
        loaded = peft.PeftModel.from_pretrained(llama().to(device), tmp_path / device)
        return loaded(sentences().to(device)).logits

    assert_same_on_both(logits)


@heavy
def test_a_qlora_step(tmp_path):
    import bitsandbytes
    import peft
    import transformers

    llama(width=64).save_pretrained(tmp_path)

    def step(device):
        four_bits = transformers.BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=True
        )
        model = transformers.AutoModelForCausalLM.from_pretrained(
            tmp_path, quantization_config=four_bits, device_map=device
        )
        assert isinstance(model.model.layers[0].mlp.up_proj, bitsandbytes.nn.Linear4bit)
        return take_a_step(with_lora(peft.prepare_model_for_kbit_training(model)).train(), device)

    assert_same_on_both(step, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("placement", ["device_map", "accelerate_disk", "group_disk"])
def test_diffusers_places_and_offloads(placement, tmp_path):
    import diffusers

    unet = diffusers.UNet2DModel(
        sample_size=8,
        block_out_channels=(8,),
        layers_per_block=1,
        norm_num_groups=2,
        down_block_types=("DownBlock2D",),
        up_block_types=("UpBlock2D",),
    )
    pipeline = diffusers.DDPMPipeline(unet, diffusers.DDPMScheduler())
    pipeline.save_pretrained(tmp_path)

    def draw(pipeline):
        generator = torch.Generator().manual_seed(1)
        return pipeline(generator=generator, num_inference_steps=2, output_type="np").images

    if placement == "device_map":
        with on_the_device():
            actual = draw(diffusers.DDPMPipeline.from_pretrained(tmp_path, device_map="cuda"))
        torch.testing.assert_close(actual, draw(pipeline), rtol=1e-4, atol=1e-4)
        return
    folder = str(tmp_path / "offloaded")
    if placement == "accelerate_disk":
        places = {name: "disk" if "block" in name else 0 for name, _ in unet.named_children()}
        offloaded = diffusers.UNet2DModel.from_pretrained(
            tmp_path / "unet", device_map=places, offload_folder=folder
        )
    else:
        offloaded = copy.deepcopy(unet)
        offloaded.enable_group_offload(
            torch.device("cuda"), num_blocks_per_group=1, offload_to_disk_path=folder
        )
    x = torch.randn(1, 3, 8, 8)
    with torch.no_grad():
        with on_the_device():
            actual = offloaded(x.cuda(), 5).sample
        torch.testing.assert_close(actual.cpu(), unet(x, 5).sample, rtol=1e-4, atol=1e-4)


@heavy
def test_whisper_times_its_words_without_triton():
    from whisper import model, timing, tokenizer

    words = tokenizer.get_tokenizer(multilingual=False)

    def timestamps(device):
        sizes = model.ModelDimensions(80, 40, 16, 2, 1, words.encoding.n_vocab, 32, 16, 2, 2)
        whisper = model.Whisper(sizes)
        nn.init.normal_(whisper.decoder.positional_embedding)
        text, mel = words.encode(" one two three four"), torch.randn(80, 80).to(device)
        found = timing.find_alignment(whisper.to(device), words, text, mel, 80)
        return torch.tensor([[each.start, each.end] for each in found])

    assert_same_on_both(timestamps)


@heavy
def test_kornia_augments_and_matches():
    import kornia

    def compute(device):
        pictures = torch.rand(2, 3, 16, 16).to(device)
        turned = kornia.geometry.rotate(pictures, torch.tensor([10.0, 50.0], device=device))
        flipped = kornia.augmentation.RandomHorizontalFlip(p=1).to(device)(turned)
        corners = torch.tensor([[[0.0, 0], [9, 0], [9, 9], [0, 9]]], device=device)
        transform = kornia.geometry.get_perspective_transform(corners, corners.square() / 9 + 1)
        return kornia.filters.sobel(flipped), kornia.color.rgb_to_lab(pictures) / 100, transform

    assert_same_on_both(compute, rtol=1e-4, atol=1e-4)


@heavy
def test_gpytorch_fits_a_gaussian_process():
    import gpytorch

    class Process(gpytorch.models.ExactGP):
        def __init__(self, *data):
            super().__init__(*data, gpytorch.likelihoods.GaussianLikelihood())
            self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.MaternKernel())

        def forward(self, x):
            return gpytorch.distributions.MultivariateNormal(x.new_zeros(len(x)), self.kernel(x))

    def compute(device):
        x = torch.linspace(0, 3, 12, device=device)
        model = Process(x, x.sin()).to(device)
        (
            -gpytorch.ExactMarginalLogLikelihood(model.likelihood, model)(model(x), x.sin())
        ).backward()
        prediction = model.eval()(x + 0.1)
        return prediction.mean, prediction.variance, [each.grad for each in model.parameters()]

    assert_same_on_both(compute, rtol=1e-4, atol=1e-4)


@heavy
def test_pyg_trains_on_batches_of_graphs():
    from torch_geometric import data, loader
    from torch_geometric import nn as layers

    def compute(device):
        graphs = [data.Data(torch.randn(5, 3), torch.randint(5, (2, 9))) for _ in range(3)]
        first, second = layers.GCNConv(3, 4).to(device), layers.GATConv(4, 2).to(device)
        (batch,) = loader.PrefetchLoader(loader.DataLoader(graphs, 3), torch.device(device))
        nodes = second(first(batch.x, batch.edge_index), batch.edge_index)
        layers.global_max_pool(nodes, batch.batch).sum().backward()
        return nodes, first.lin.weight.grad

    assert_same_on_both(compute)


@heavy
def test_monai_segments_by_sliding_windows():
    import monai

    def compute(device):
        network = monai.networks.nets.UNet(3, 1, 2, (2, 4), (2,)).to(device)
        volume = monai.data.MetaTensor(torch.rand(1, 8, 8, 12))
        volume = monai.transforms.GaussianSmooth()(monai.transforms.ToDevice(device)(volume))
        scores = monai.inferers.sliding_window_inference(volume[None], (8, 8, 8), 2, network)
        loss = monai.losses.DiceLoss(softmax=True)(scores, torch.ones_like(scores))
        return scores.as_tensor(), loss.as_tensor()

    assert_same_on_both(compute, rtol=1e-4, atol=1e-4)


@heavy
def test_torchrl_computes_a_policys_loss():
    from tensordict import TensorDict
    from torchrl import data, modules, objectives

    def compute(device):
        states = torch.randn(2, 6, 3)
        outcome = {"reward": torch.randn(6, 1), "done": torch.zeros(6, 1, dtype=torch.bool)}
        steps = {"observation": states[0], "action": torch.eye(2)[torch.randint(2, (6,))]}
        buffer = data.TensorDictReplayBuffer(storage=data.LazyTensorStorage(6, device=device))
        buffer.extend(
            TensorDict({**steps, "next": {"observation": states[1], **outcome}}, [6]).to(device)
        )
        actor = modules.QValueActor(nn.Linear(3, 2), spec=data.OneHot(2)).to(device)
        return objectives.DQNLoss(actor, action_space="one_hot", delay_value=False)(buffer[:])[
            "loss"
        ]

    assert_same_on_both(compute)


@heavy
def test_skorch_fits_and_its_pickle_loads():
    import skorch

    def compute(device):
        x, y = torch.randn(2, 8, 2).numpy()
        net = skorch.NeuralNetRegressor(nn.Linear(2, 2), max_epochs=2, device=device, verbose=0)
        return pickle.loads(pickle.dumps(net.fit(x, y))).predict(x)

    assert_same_on_both(compute)


@heavy
def test_pyro_finds_a_posteriors_mode():
    import pyro

    observed = torch.tensor([0.5, 1.0, 1.5], device="cuda")

    def model():
        mean = pyro.sample("mean", pyro.distributions.Normal(observed.new_zeros(()), 1))
        pyro.sample(
            "observed", pyro.distributions.Normal(mean, 1).expand([3]).to_event(), obs=observed
        )

    pyro.set_rng_seed(0)
    guide = pyro.infer.autoguide.AutoDelta(model)
    inference = pyro.infer.SVI(model, guide, pyro.optim.SGD({"lr": 0.25}), pyro.infer.Trace_ELBO())
    with on_the_device():
        inference.step()  # The posterior's precision is 4, so this is a step of Newton's method.
    assert guide()["mean"].item() == pytest.approx(0.75)
