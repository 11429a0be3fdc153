"""Transcribe an audio file with a pretrained Whisper, on Hekla."""

import argparse
import shutil
import subprocess
import sys
import time
import wave
from pathlib import Path

import torch
import transformers

import torch_hekla

SAMPLE_RATE = 16_000  # what Whisper was trained on
# A software driver takes minutes over the larger model.
GPU_MODEL, SOFTWARE_MODEL = "openai/whisper-small", "openai/whisper-tiny"


def samples_of(pcm: bytes) -> torch.Tensor:
    if not pcm:
        raise ValueError("it holds no sound")
    return torch.frombuffer(bytearray(pcm), dtype=torch.int16) / 2**15


def resample(samples: torch.Tensor, rate: int) -> torch.Tensor:
    """Cutting or padding the spectrum changes the rate without aliasing."""
    if rate == SAMPLE_RATE:
        return samples
    length = max(1, round(len(samples) * SAMPLE_RATE / rate))
    spectrum = torch.fft.rfft(samples, norm="forward")
    resampled: torch.Tensor = torch.fft.irfft(spectrum, length, norm="forward")
    return resampled


def read_audio(path: Path) -> torch.Tensor:
    """One channel at Whisper's rate. Anything but 16-bit WAV needs ffmpeg."""
    try:
        with wave.open(str(path)) as file:
            if file.getsampwidth() == 2:
                frames = samples_of(file.readframes(file.getnframes()))
                return resample(frames.view(-1, file.getnchannels()).mean(1), file.getframerate())
    except (wave.Error, EOFError):
        pass
    if not shutil.which("ffmpeg"):
        raise ValueError("it is not a 16-bit WAV file; install ffmpeg for other formats")
    command = ["ffmpeg", "-nostdin", "-v", "error", "-i", str(path.resolve())]
    command += ["-f", "s16le", "-ac", "1", "-ar", str(SAMPLE_RATE), "-"]
    decoded = subprocess.run(command, capture_output=True, check=False)
    if decoded.returncode:
        raise ValueError(decoded.stderr.decode(errors="replace").strip())
    return samples_of(decoded.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", type=Path, help="16-bit WAV, or anything that ffmpeg reads")
    parser.add_argument("--model", help=f"a name or a folder (default on a GPU: {GPU_MODEL})")
    parser.add_argument("--language", help="such as 'en'; detected by default")
    parser.add_argument("--beams", type=int, default=1)
    arguments = parser.parse_args()
    try:
        audio = read_audio(arguments.audio)
    except (OSError, ValueError) as error:
        sys.exit(f"cannot read {arguments.audio}: {error}")

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    properties = torch_hekla.device.get_device_properties()
    is_software = properties.kind == "software"
    name = arguments.model or (SOFTWARE_MODEL if is_software else GPU_MODEL)
    recognise = transformers.pipeline(
        "automatic-speech-recognition",
        name,
        device="hekla",
        dtype=torch.float32 if is_software else torch.float16,
    )
    print(f"{name} on hekla:0 ({properties.name})", file=sys.stderr)

    started = time.perf_counter()
    options = {"num_beams": arguments.beams, "language": arguments.language}
    transcript = recognise(audio.numpy(), return_timestamps=True, generate_kwargs=options)
    for chunk in transcript["chunks"]:
        minutes, seconds = divmod(chunk["timestamp"][0] or 0, 60)
        print(f"[{minutes:02.0f}:{seconds:04.1f}] {chunk['text'].strip()}")
    elapsed = time.perf_counter() - started
    print(f"{len(audio) / SAMPLE_RATE:.1f} s of audio took {elapsed:.1f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
