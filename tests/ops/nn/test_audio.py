"""torchaudio's compiled operators, under their own schemas, which need no torchaudio."""

import itertools

import pytest
import scipy.signal
import torch
import torch.nn.functional as F

from support.comparison import DEVICE, run_python, sample

SCHEMAS = {
    "_lfilter_core_loop": "(Tensor input, Tensor coefficients, Tensor(a!) output) -> Tensor(a!)",
    "forced_align": "(Tensor log_probs, Tensor targets, Tensor input_lengths, "
    "Tensor target_lengths, int blank) -> (Tensor, Tensor)",
}


@pytest.fixture(scope="module")
def audio():
    for name, schema in SCHEMAS.items():
        if not hasattr(torch.ops.torchaudio, name):
            torch.library.define(f"torchaudio::{name}", schema)
    return torch.ops.torchaudio


@pytest.mark.parametrize(
    ("order", "samples", "dtype"),
    [(2, 40_000, torch.float32), (5, 300, torch.float64), (40, 900, torch.float32)],
)
def test_a_recursive_filter_takes_few_launches(audio, order, samples, dtype):
    feedback = F.pad(sample(3, order, dtype=dtype) / (3 * order), (1, 0), value=1)
    wave = sample(2, 3, samples, dtype=dtype)
    output = torch.zeros(2, 3, order + samples, dtype=dtype, device=DEVICE)
    given = wave.to(DEVICE), feedback.flip(1).to(DEVICE)
    with torch.hekla.profile_kernels() as launches:
        audio._lfilter_core_loop(*given, output)
    assert len(launches) <= 5
    for channel in range(3):
        expected = scipy.signal.lfilter([1], feedback[channel].double(), wave[:, channel].double())
        torch.testing.assert_close(
            output[:, channel, order:].cpu(), torch.tensor(expected).to(dtype)
        )


def align(audio, log_probs, tokens):
    lengths = (torch.tensor([each], device=DEVICE) for each in (len(log_probs), len(tokens)))
    targets = torch.tensor([tokens], dtype=torch.int32, device=DEVICE)
    return audio.forced_align(log_probs[None].to(DEVICE), targets, *lengths, 0)[0][0].tolist()


def spelled(path):
    return [token for token, _ in itertools.groupby(path) if token != 0]


@pytest.mark.parametrize("tokens", [[1], [2, 1, 2], [1, 1, 2, 2]])
def test_forced_alignment_finds_the_likeliest_path(audio, tokens):
    log_probs = sample(6, 3).log_softmax(1)
    paths = [each for each in itertools.product(range(3), repeat=6) if spelled(each) == tokens]
    best = max(paths, key=lambda path: log_probs[range(6), path].sum())
    assert align(audio, log_probs, tokens) == list(best)


def test_forced_alignment_of_a_long_recording(audio):
    path = torch.randint(5, (300,)).repeat_interleave(30)
    log_probs = (F.one_hot(path, 5) * 9 + sample(9000, 5)).log_softmax(1)
    assert align(audio, log_probs, spelled(path.tolist())) == path.tolist()


def test_a_transcript_that_cannot_fit_raises(audio):
    with pytest.raises(RuntimeError, match="too long"):
        align(audio, sample(3, 3), [1, 1, 2])


def test_a_torchaudio_without_compiled_operators_gets_the_filter(tmp_path):
    package = tmp_path / "torchaudio" / "functional"
    package.mkdir(parents=True)
    (package / "filtering.py").write_text("def _lfilter_core_loop(*given): raise ValueError")
    code = f"""
        import sys
        sys.path.insert(0, {str(tmp_path)!r})
        from torchaudio.functional import filtering
        output, ones = torch.zeros(1, 1, 4, device="hekla"), torch.ones(1, 1, 3, device="hekla")
        filtering._lfilter_core_loop(ones, torch.tensor([[-2.0, 1.0]]).to("hekla"), output)
        print(output.tolist())
    """
    assert run_python(code).stdout.strip() == "[[[0.0, 1.0, 3.0, 7.0]]]"
