"""The programs in examples/ run, with no operator on the CPU."""

import copy
import runpy
import subprocess
import sys
import wave

import pytest
import torch
import transformers
from PIL import Image

from support.comparison import DEVICE
from support.folders import ROOT

EXAMPLES = ROOT / "examples"


def output_of(script, picture, *arguments):
    command = [sys.executable, EXAMPLES / script, "--output", picture, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=1800)
    assert result.returncode == 0, result.stderr
    Image.open(picture).verify()
    return result.stdout


def test_segmentation_trains_and_draws(tmp_path):
    output = output_of("segment_volumes.py", tmp_path / "slices.png", "--size=8", "--steps=2")
    assert "Dice score for ball" in output


def test_the_custom_kernel_matches_pytorch(capsys):
    runpy.run_path(str(EXAMPLES / "custom_kernel.py"), run_name="__main__")
    assert "match" in capsys.readouterr().out


@pytest.mark.slow
def test_the_demo_finds_the_cup_and_the_spoon(tmp_path):
    """It downloads the model on first use."""
    output = output_of("detect_objects.py", tmp_path / "boxes.png")
    assert "cup" in output and "spoon" in output


def test_transcription_reads_stereo_at_another_rate_and_refuses_what_is_no_audio(tmp_path):
    def tone(rate):
        return torch.sin(torch.arange(rate, dtype=torch.float64) * 2 * torch.pi * 440 / rate) / 2

    read_audio = runpy.run_path(str(EXAMPLES / "transcribe.py"))["read_audio"]
    with wave.open(str(tmp_path / "tone.wav"), "wb") as file:
        file.setparams((2, 2, 44100, 0, "NONE", ""))
        file.writeframes((tone(44100) * 2**15).short().repeat_interleave(2).numpy().tobytes())
    torch.testing.assert_close(
        read_audio(tmp_path / "tone.wav"), tone(16000).float(), rtol=0, atol=1e-4
    )
    (tmp_path / "notes.txt").write_text("no sound")
    with pytest.raises(ValueError):
        read_audio(tmp_path / "notes.txt")


@pytest.fixture(scope="module")
def chat():
    return runpy.run_path(str(EXAMPLES / "chat.py"))


def small_qwen():
    config = transformers.Qwen3Config(
        vocab_size=100,
        hidden_size=64,
        intermediate_size=96,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=16,
        initializer_range=0.3,
        eos_token_id=None,
    )
    return transformers.Qwen3ForCausalLM(config).eval()


def with_the_weights_of_four_bits(model, chat):
    model = copy.deepcopy(model)
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear):
            nibbles, grids = chat["quantise"](layer.weight.detach())
            scales, offsets = grids.float().repeat_interleave(chat["GROUP"], 0).permute(2, 1, 0)
            layer.weight = torch.nn.Parameter((nibbles - 8.0) * scales + offsets)
    return model.float()


@pytest.mark.parametrize(("bits", "compiles"), [(32, True), (32, False), (4, True)])
def test_chat_makes_the_tokens_that_the_cpu_makes(chat, bits, compiles):
    model = reference = small_qwen()
    if bits == 4:
        reference = with_the_weights_of_four_bits(model, chat)
    prompts = [torch.randint(100, (1, length)) for length in (7, 1)]
    expected = [reference.generate(each, max_new_tokens=8)[0, -8:].tolist() for each in prompts]
    if bits == 4:
        chat["to_four_bits"](model)
    decoder = chat["Decoder"](model.to(DEVICE), 16, compiles)
    assert [list(decoder.reply(each, 8)) for each in prompts] == expected


@pytest.mark.slow
def test_chat_with_a_pretrained_model_gives_the_text_and_the_perplexity_of_the_cpu(chat):
    """It downloads the model on first use."""
    name, question = "HuggingFaceTB/SmolLM2-135M-Instruct", "Why is the sky blue?"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    turns = [{"role": "user", "content": question}]
    prompt = tokenizer.apply_chat_template(turns, add_generation_prompt=True, return_tensors="pt")
    tokens = model.generate(**prompt, max_new_tokens=24)
    command = [sys.executable, EXAMPLES / "chat.py", question, "--model", name, "--bits=32"]
    printed = subprocess.check_output([*command, "--tokens=24"], text=True)
    assert printed.startswith(tokenizer.decode(tokens[0, -24:]))

    with torch.no_grad():
        expected = with_the_weights_of_four_bits(model.half(), chat)(tokens, labels=tokens).loss
        chat["to_four_bits"](model)
        actual = model.to(DEVICE)(tokens.to(DEVICE), labels=tokens.to(DEVICE)).loss
    assert actual.exp().item() == pytest.approx(expected.exp().item(), rel=5e-3)
