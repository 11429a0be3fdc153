"""torch.autocast, which follows CUDA's rules."""

import pytest
import torch
import torch.nn.functional as F

from support.comparison import DEVICE, sample

pytestmark = pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)


def test_each_kind_of_operator_gets_its_dtype(dtype):
    wide = sample(4, 4).to(DEVICE)
    short = wide.to(dtype)
    with torch.autocast(DEVICE, dtype):
        lowered = wide @ short, F.linear(wide, wide, wide[0]), torch.einsum("ab,bc", wide, wide)
        lowered += F.conv1d(wide, wide[..., None]), F.prelu(short, wide[0])
        raised = short.exp(), short**2, F.mse_loss(short, short), F.layer_norm(short, [4])
        raised += short.sum(), short.softmax(1), short.norm(), short.atan2(wide)
        kept = short.relu(), short.sum(dtype=dtype), short.atan2(short), short + short
        assert (wide.double() @ wide.double()).dtype == torch.float64
        assert (wide > 0).sum().dtype == torch.int64
        assert (wide.cpu() @ wide.cpu()).dtype == torch.float32
    assert {each.dtype for each in (*lowered, *kept)} == {dtype}
    assert {each.dtype for each in (*raised, wide @ wide)} == {torch.float32}


def test_a_layer_trains_with_float32_weights(dtype):
    def step(device):
        torch.manual_seed(1)
        layer = torch.nn.Linear(8, 4).to(device)
        with torch.autocast(device, dtype):
            result = layer(sample(5, 8).to(device))
            loss = F.mse_loss(result, sample(5, 4).to(device))
        loss.backward()
        return [each.cpu() for each in (result, loss, layer.weight.grad)]

    torch.testing.assert_close(step(DEVICE), step("cpu"), rtol=2e-2, atol=2e-2)


def test_cross_entropy_of_probabilities_is_refused(dtype):
    values = torch.full((3,), 0.5, device=DEVICE)
    with torch.autocast(DEVICE, dtype), pytest.raises(RuntimeError, match="with_logits"):
        F.binary_cross_entropy(values, values)
