"""LSTM, GRU and RNN."""

import pytest
import torch
from torch import nn
from torch.func import functional_call
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from support.comparison import DEVICE, assert_matches_cpu, sample

KINDS = [nn.LSTM, nn.GRU, nn.RNN]
CLOSE = {"rtol": 1e-4, "atol": 1e-5}


def assert_layer_matches(layer, *inputs, **tolerances):
    weights = {name: each.detach().requires_grad_() for name, each in layer.named_parameters()}
    assert_matches_cpu(functional_call, layer, weights, inputs, **tolerances)


def state_for(layer, batch):
    depth = layer.num_layers * (1 + layer.bidirectional)
    hidden = sample(depth, batch, layer.proj_size or layer.hidden_size).requires_grad_()
    cell = sample(depth, batch, layer.hidden_size).requires_grad_()
    return (hidden, cell) if isinstance(layer, nn.LSTM) else hidden


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "options", [{}, {"bias": False}, {"num_layers": 2, "bidirectional": True}], ids=str
)
def test_layers_and_their_gradients(kind, options):
    layer = kind(4, 6, **options)
    sequence = sample(5, 3, 4).requires_grad_()
    assert_layer_matches(layer, sequence, **CLOSE)
    assert_layer_matches(layer, sequence, state_for(layer, 3), **CLOSE)


@pytest.mark.parametrize(
    "layer", [nn.LSTM(3, 256, bidirectional=True), nn.RNN(3, 256, nonlinearity="relu")], ids=str
)
def test_wide_layers_share_out_their_products(layer):
    assert_layer_matches(layer, sample(3, 4, 3).requires_grad_(), state_for(layer, 4), **CLOSE)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("units", [1, 33, 64, 100])
def test_narrow_layers_walk_long_sequences(kind, units):
    layer = kind(2, units, bidirectional=True)
    sequence = sample(520, 2, 2).requires_grad_()
    assert_layer_matches(layer, sequence, state_for(layer, 2), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("units", "each"), [(6, 0), (130, 2)])
def test_a_step_takes_two_launches_and_in_a_narrow_layer_none(kind, units, each):
    layer = kind(4, units).to(DEVICE)

    def launches(steps):
        sequence = torch.ones(steps, 3, 4, device=DEVICE)
        layer.zero_grad()
        with torch.hekla.profile_kernels() as kernels:
            layer(sequence)[0].sum().backward()
        return sum("rnn/" in each.kernel or "gemm/" in each.kernel for each in kernels)

    assert launches(7) - launches(5) == 2 * 2 * each


@pytest.mark.parametrize("kind", KINDS)
def test_layers_in_inference_mode_and_under_transforms(kind):
    layer = kind(4, 6).requires_grad_(False)
    weights = dict(layer.named_parameters())

    def result(weights, sequence):
        return functional_call(layer, weights, sequence)[0]

    assert_matches_cpu(torch.inference_mode()(result), weights, sample(5, 3, 4), **CLOSE)
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None):
        gradient = torch.func.grad(lambda sequence, weights: result(weights, sequence).sum())
        assert_matches_cpu(gradient, sample(5, 3, 4), weights, **CLOSE)


def test_malformed_layers_raise():
    layer = nn.GRU(4, 6).to(DEVICE)
    weights, state = list(layer.parameters()), torch.zeros(1, 3, 6, device=DEVICE)
    rows = torch.ones(5, 4, device=DEVICE)
    options = (True, 1, 0.0, False, False)
    with pytest.raises(RuntimeError):
        torch.gru(rows, torch.tensor([3, 3]), state, weights, *options)
    with pytest.raises(RuntimeError):
        torch.gru(rows[:, :3], torch.tensor([3, 2]), state, weights, *options)
    with pytest.raises(RuntimeError, match="dtype"):
        torch.gru(rows.half(), torch.tensor([3, 2]), state, weights, *options)


@pytest.mark.filterwarnings("ignore:LSTM with projections is not supported with oneDNN")
def test_a_projected_lstm():
    layer = nn.LSTM(4, 6, num_layers=2, bidirectional=True, proj_size=3)
    assert_layer_matches(layer, sample(5, 2, 4).requires_grad_(), state_for(layer, 2), **CLOSE)


@pytest.mark.parametrize("kind", KINDS)
def test_a_sliced_sequence_with_the_batch_first(kind):
    sequence = sample(3, 12, 7)[:, 1:11:2, 2:6].requires_grad_()
    assert_layer_matches(kind(4, 6, batch_first=True), sequence, **CLOSE)


@pytest.mark.parametrize("kind", KINDS)
def test_packed_sequences(kind):
    class Packed(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = kind(4, 6, num_layers=2, bidirectional=True)

        def forward(self, padded, state):
            packed = pack_padded_sequence(padded, [2, 5, 1, 2], enforce_sorted=False)
            result, state = self.layer(packed, state)
            return pad_packed_sequence(result)[0], state

    model = Packed()
    state = state_for(model.layer, 4)
    assert_layer_matches(model, sample(5, 4, 4).requires_grad_(), state, **CLOSE)


@pytest.mark.parametrize("kind", [nn.LSTMCell, nn.GRUCell])
@pytest.mark.parametrize("batch", [0, 70])
def test_cells_in_float16(kind, batch):
    inputs = sample(batch, 4, dtype=torch.float16).requires_grad_()
    assert_layer_matches(kind(4, 9).half(), inputs, rtol=1e-2, atol=2e-2)


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
def test_two_derivatives_pass_gradcheck(kind):
    layer = kind(2, 2).to(DEVICE, torch.float64)
    sequence = sample(2, 1, 2, dtype=torch.float64).to(DEVICE).requires_grad_()
    assert torch.autograd.gradcheck(lambda x: layer(x)[0], sequence)
    assert torch.autograd.gradgradcheck(lambda x: layer(x)[0], sequence)


@pytest.mark.parametrize("kind", KINDS)
def test_layers_train_under_autocast_with_dropout(kind):
    layer = kind(4, 6, num_layers=2, dropout=0.5).to(DEVICE)
    with torch.autocast(DEVICE, torch.float16):
        result = layer(sample(5, 3, 4).to(DEVICE))[0]
    result.sum().backward()
    assert result.dtype == torch.float16
    assert all(each.grad.cpu().isfinite().all() for each in layer.parameters())


def test_a_state_of_the_wrong_size_raises():
    gates, state = torch.ones(2, 12, device=DEVICE), torch.ones(2, 4, device=DEVICE)
    with pytest.raises(RuntimeError, match="size"):
        torch.ops.aten._thnn_fused_lstm_cell(gates, gates, state)
