"""transformers' own models, small and with random weights, give the CPU's results."""

import copy

import pytest
import torch
import transformers
from PIL import Image
from torch.utils._pytree import tree_map_only

from support.comparison import DEVICE, sample, to_host

VOCABULARY = 200
TOKEN_IDS = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
ENCODER = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 64,
    "hidden_dropout_prob": 0.0,
    "attention_probs_dropout_prob": 0.0,
}
# The default initialisation is so narrow that a random model repeats one token for ever.
WIDE_INITIALISATION = 0.3


def gpt2():
    config = transformers.GPT2Config(
        vocab_size=VOCABULARY,
        n_embd=32,
        n_layer=2,
        n_head=2,
        initializer_range=WIDE_INITIALISATION,
        **TOKEN_IDS,
    )
    return transformers.GPT2LMHeadModel(config).eval()


def whisper():
    stack = {"layers": 2, "attention_heads": 2, "ffn_dim": 64}
    config = transformers.WhisperConfig(
        vocab_size=VOCABULARY,
        d_model=32,
        max_source_positions=50,
        init_std=WIDE_INITIALISATION,
        decoder_start_token_id=1,
        begin_suppress_tokens=[2, 3],
        **{f"{side}_{key}": stack[key] for side in ("encoder", "decoder") for key in stack},
        **TOKEN_IDS,
    )
    return transformers.WhisperForConditionalGeneration(config).eval()


def vit():
    config = transformers.ViTConfig(image_size=32, patch_size=8, num_labels=5, **ENCODER)
    return transformers.ViTForImageClassification(config).eval()


def padded_text(side):
    """Two rows of tokens, of which the second is shorter."""
    mask = torch.ones(2, 7, dtype=torch.int64)
    mask[1, slice(0, 3) if side == "left" else slice(4, None)] = 0
    return {"input_ids": torch.randint(3, VOCABULARY, (2, 7)) * mask, "attention_mask": mask}


def assert_model_matches_cpu(model, use, inputs):
    """`use` takes the model and its inputs, and returns tensors."""
    moved = tree_map_only(torch.Tensor, lambda each: each.to(DEVICE), inputs)
    ours = to_host(use(copy.deepcopy(model).to(DEVICE), **moved))
    torch.testing.assert_close(ours, use(model, **inputs), rtol=1e-3, atol=1e-3)


def generate(model, **inputs):
    return model.generate(**inputs, min_new_tokens=8, max_new_tokens=8)


@pytest.fixture(autouse=True)
def true_float32():
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


def test_whisper_features_are_computed_on_the_device():
    extractor = transformers.WhisperFeatureExtractor(chunk_length=1)
    audio = sample(12000).numpy()
    ours, theirs = (
        extractor(audio, sampling_rate=16000, device=device, return_tensors="pt").input_features
        for device in (DEVICE, "cpu")
    )
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("beams", [1, 3])
def test_whisper_decodes_the_same_tokens(beams):
    inputs = {"input_features": sample(2, 80, 100), "num_beams": beams}
    assert_model_matches_cpu(whisper(), generate, inputs)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"repetition_penalty": 1.5, "no_repeat_ngram_size": 2},
        {"cache_implementation": "static"},
    ],
    ids=["plain", "penalties", "static cache"],
)
def test_gpt2_decodes_the_same_greedy_tokens(options):
    assert_model_matches_cpu(gpt2(), generate, {**padded_text("left"), **options})


@pytest.mark.parametrize("cut", [{"top_k": 5}, {"top_k": 0, "top_p": 0.6}], ids=["top-k", "top-p"])
def test_gpt2_samples_among_the_tokens_that_the_cpu_would_keep(cut):
    model, prompt = gpt2().to(DEVICE), padded_text("left")
    prompt = {name: tensor.to(DEVICE) for name, tensor in prompt.items()}

    def draw(seed):
        torch.manual_seed(seed)
        wanted = {"return_dict_in_generate": True, "output_scores": True, "output_logits": True}
        return model.generate(**prompt, **cut, **wanted, do_sample=True, max_new_tokens=8)

    drawn = draw(1)
    logits, scores = (torch.cat(to_host(each)) for each in (drawn.logits, drawn.scores))
    if "top_p" in cut:
        warper = transformers.TopPLogitsWarper(cut["top_p"])
    else:
        warper = transformers.TopKLogitsWarper(cut["top_k"])
    torch.testing.assert_close(scores, warper(None, logits))
    tokens = drawn.sequences[:, 7:].cpu().t().reshape(-1, 1)
    assert scores.gather(1, tokens)[tokens != TOKEN_IDS["pad_token_id"]].isfinite().all()
    assert torch.equal(draw(1).sequences, drawn.sequences)
    assert not torch.equal(draw(2).sequences, drawn.sequences)


def test_a_fine_tuning_step_of_bert_has_the_same_gradients():
    def step(model, **inputs):
        optimizer = torch.optim.AdamW(model.parameters(), eps=1e-4)
        before = model(**inputs)
        before.loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        gradients = [each.grad / each.grad.norm().clamp_min(1e-3) for each in model.parameters()]
        return before.logits, norm, gradients, model(**inputs).logits

    config = transformers.BertConfig(vocab_size=VOCABULARY, initializer_range=0.1, **ENCODER)
    model = transformers.BertForSequenceClassification(config).train()
    assert_model_matches_cpu(model, step, {**padded_text("right"), "labels": torch.tensor([0, 1])})


def test_t5_scores_and_decodes_alike():
    def use(model, labels, **inputs):
        scored = model(**inputs, labels=labels)
        return scored.loss, scored.logits, generate(model, **inputs, num_beams=2)

    config = transformers.T5Config(
        vocab_size=VOCABULARY,
        d_model=32,
        d_kv=16,
        d_ff=64,
        num_layers=2,
        num_heads=2,
        decoder_start_token_id=0,
    )
    inputs = {**padded_text("right"), "labels": torch.randint(VOCABULARY, (2, 5))}
    assert_model_matches_cpu(transformers.T5ForConditionalGeneration(config).eval(), use, inputs)


def test_vit_classifies_alike_at_another_resolution():
    inputs = {"pixel_values": sample(2, 3, 48, 40), "interpolate_pos_encoding": True}
    assert_model_matches_cpu(vit(), lambda model, **given: model(**given).logits, inputs)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("device_map", [None, DEVICE, {"": f"{DEVICE}:0"}], ids=str)
def test_a_saved_model_loads_onto_the_device(tmp_path, device_map, dtype):
    saved = gpt2()
    saved.save_pretrained(tmp_path)
    model = transformers.GPT2LMHeadModel.from_pretrained(
        tmp_path, device_map=device_map, dtype=dtype
    )
    if not device_map:
        model.to(DEVICE)
    torch.testing.assert_close(
        to_host(model.state_dict()), saved.to(dtype).state_dict(), rtol=0, atol=0
    )
    assert model.lm_head.weight is model.transformer.wte.weight


def test_a_pipeline_runs_on_the_device(tmp_path):
    vit().save_pretrained(tmp_path)
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(tmp_path)
    picture = Image.fromarray(sample(40, 40, 3, dtype=torch.uint8, high=255).numpy())
    ours, theirs = (
        transformers.pipeline("image-classification", str(tmp_path), device=device)
        for device in (DEVICE, "cpu")
    )
    assert ours.model.device.type == DEVICE
    assert ours(picture) == [pytest.approx(each, abs=1e-5) for each in theirs(picture)]
