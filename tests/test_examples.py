"""The programs in examples/ run, with no operator on the CPU."""

import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

EXAMPLES = Path(__file__).parent.parent / "examples"


def output_of(script, picture, *arguments):
    command = [sys.executable, EXAMPLES / script, "--output", picture, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=1800)
    assert result.returncode == 0, result.stderr
    Image.open(picture).verify()
    return result.stdout


def test_segmentation_trains_and_draws(tmp_path):
    output = output_of("segment_volumes.py", tmp_path / "slices.png", "--size=8", "--steps=2")
    assert "Dice score for ball" in output


@pytest.mark.slow
def test_the_demo_finds_the_cup_and_the_spoon(tmp_path):
    """It downloads the model on first use."""
    output = output_of("detect_objects.py", tmp_path / "boxes.png")
    assert "cup" in output and "spoon" in output
