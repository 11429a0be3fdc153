"""The programs in examples/ run, with no operator on the CPU."""

import runpy
import subprocess
import sys
import wave

import pytest
import torch
from PIL import Image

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
