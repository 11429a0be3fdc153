"""Fourier transforms."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from support.comparison import DEVICE, LAYOUTS, assert_matches_cpu, laid_out, sample

CLOSE = {torch.float32: {"rtol": 0, "atol": 4e-6}, torch.float64: {"rtol": 0, "atol": 1e-14}}


def there_and_back(signal):
    length = signal.shape[-1]
    spectrum = torch.fft.rfft(signal, norm="ortho")
    whole = torch.fft.fft(torch.complex(signal, signal.flip(-1)), norm="ortho")
    return spectrum, whole, torch.fft.irfft(spectrum * 1j, length, norm="ortho")


# One pass, several passes, a prime that is a step, and primes that take Bluestein's method.
@pytest.mark.parametrize("length", [1, 2, 7, 400, 1024, 1155, 127 * 9, 131, 2 * 1009, 2**15])
@pytest.mark.parametrize(
    "dtype", [torch.float32, pytest.param(torch.float64, marks=pytest.mark.slow)]
)
def test_any_length(length, dtype):
    assert_matches_cpu(there_and_back, sample(3, length, dtype=dtype), **CLOSE[dtype])


# Each radix, several passes, Bluestein's method, and rows that lie across memory.
@pytest.mark.parametrize(
    ("length", "layout"),
    [
        (4096, "dense"),
        (1200, "reversed"),
        *[
            pytest.param(length, layout, marks=pytest.mark.slow)
            for length in (1, 2, 8, 400, 3**7, 7 * 11 * 13, 4093, 5 * 2**14, 2**17 + 1)
            for layout in ("dense", "reversed", "stepped")
        ],
    ],
)
@pytest.mark.parametrize(
    "dtype", [torch.float32, pytest.param(torch.float64, marks=pytest.mark.slow)]
)
def test_work_that_is_large_enough_for_butterflies(length, layout, dtype):
    def both_ways(signal):
        return *there_and_back(signal), torch.fft.ifft(signal.t(), dim=0, norm="ortho")

    signal = laid_out(sample(2**16 // length + 5, length, dtype=dtype), layout)
    assert_matches_cpu(both_ways, signal, **CLOSE[dtype])


@given(
    shape=st.lists(st.sampled_from([2, 3, 8, 10]), min_size=2, max_size=3),
    layout=st.sampled_from(LAYOUTS),
    name=st.sampled_from(["fftn", "ifftn", "rfftn", "irfftn", "hfftn", "ihfftn"]),
    norm=st.sampled_from(["forward", "backward", "ortho"]),
    dims=st.sampled_from([None, (0,), (1, 0), (-1,)]),
)
def test_any_dimensions_with_gradients(shape, layout, name, norm, dims):
    dtype = torch.float64 if name in ("rfftn", "ihfftn") else torch.complex128
    signal = laid_out(torch.randn(shape, dtype=dtype), layout).requires_grad_()
    assert_matches_cpu(getattr(torch.fft, name), signal, dim=dims, norm=norm)


def test_stft_and_istft():
    def analyse(audio, window):
        spectrogram = torch.stft(audio, 400, 160, window=window, return_complex=True)
        return spectrogram.abs(), torch.istft(spectrogram, 400, 160, window=window)

    audio = sample(2, 3200).requires_grad_()
    assert_matches_cpu(analyse, audio, torch.hann_window(400), rtol=1e-4, atol=1e-3)


def test_conjugated_input_and_out():
    signal = torch.randn(4, 6, dtype=torch.complex64)
    assert_matches_cpu(lambda x, out: torch.fft.fft(x.conj(), out=out), signal, signal.clone())


def test_bad_input_raises():
    with pytest.raises(RuntimeError, match="data points"):
        torch.fft.fft(torch.ones(3, 0, device=DEVICE))
    with pytest.raises(RuntimeError, match="dtype"):
        torch.fft.rfft(torch.ones(4, dtype=torch.bfloat16, device=DEVICE))


@pytest.mark.filterwarnings("ignore:ComplexHalf support")
@pytest.mark.parametrize("length", [64, 50])
def test_float16_and_its_gradient(length):
    def transform(signal):
        signal = signal.float() if signal.is_cpu else signal
        spectrum = torch.fft.rfft2(signal, norm="ortho")
        assert spectrum.dtype == (torch.complex64 if signal.is_cpu else torch.complex32)
        back = torch.fft.irfft2(spectrum, norm="ortho")
        return torch.view_as_real(spectrum).half(), back.half()

    signal = sample(3, length, dtype=torch.float16).requires_grad_()
    assert_matches_cpu(transform, signal, rtol=1e-2, atol=1e-2)
