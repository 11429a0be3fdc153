"""Nested tensors, in the strided and the jagged layout."""

import pytest
import torch
import torch.nn.functional as F

from support.comparison import DEVICE, assert_matches_cpu, sample

pytestmark = pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")

LAYOUTS = [torch.strided, torch.jagged]


def members():
    return [sample(length, 4).requires_grad_() for length in (3, 1, 5)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layer_and_its_gradients(layout):
    def layer(members, weight, bias):
        batch = torch.nested.as_nested_tensor(members, layout=layout)
        return F.linear(batch, weight, bias).to_padded_tensor(0.5)

    assert_matches_cpu(layer, members(), sample(6, 4).requires_grad_(), sample(6).requires_grad_())


def test_elementwise_operators_and_views():
    def compute(members):
        batch = torch.nested.nested_tensor(members)
        results = (
            batch.clone().relu_(),
            batch.clone().fill_(2),
            batch.clone().zero_(),
            batch.isnan(),
            batch.view(3, -1, 2, 2),
        )
        return [each.unbind() for each in results]

    assert_matches_cpu(compute, [each.detach() for each in members()])


def test_the_gradient_of_one_member():
    assert_matches_cpu(lambda members: torch.nested.as_nested_tensor(members)[2], members())


def test_the_gradient_of_dropout():
    batch = torch.nested.nested_tensor([torch.ones(9, 4)] * 2, device=DEVICE, requires_grad=True)
    dropped = F.dropout(batch, 0.5).to_padded_tensor(0)
    dropped.sum().backward()
    assert torch.equal(batch.grad.to_padded_tensor(0), dropped)


def test_jagged_rows_are_padded_cut_short_and_packed_again():
    def pad_and_pack(rows, offsets):
        padded = [
            torch.ops.aten._jagged_to_padded_dense_forward(rows, [offsets], [length], -1)
            for length in (2, 6)
        ]
        return padded, torch.ops.aten._padded_dense_to_jagged_forward(padded[1], [offsets])

    assert_matches_cpu(pad_and_pack, sample(9, 2, 3), torch.tensor([0, 3, 3, 4, 9]), exact=True)


def test_reductions_over_the_jagged_dimension():
    def reduce(members):
        batch = torch.nested.as_nested_tensor(members, layout=torch.jagged)
        return batch.sum(1), batch.amax(1), batch.softmax(1).values()

    assert_matches_cpu(reduce, [each.detach() for each in members()])


def test_offsets_past_the_rows_raise():
    rows, offsets = torch.ones(3, 2, device=DEVICE), torch.tensor([0, 2, 7], device=DEVICE)
    with pytest.raises(RuntimeError, match="out of"):
        torch.ops.aten._jagged_to_padded_dense_forward(rows, [offsets], [5]).cpu()


def test_products_softmax_and_norm_with_their_gradients():
    def attend(members, weight):
        batch = torch.nested.as_nested_tensor(members)
        normed = F.layer_norm(batch, [4], weight, weight * 2)
        scores = (F.gelu(normed) @ batch.transpose(1, 2)).softmax(-1)
        return torch.bmm(scores, batch).to_padded_tensor(0)

    assert_matches_cpu(attend, members(), sample(4).requires_grad_(), rtol=1e-4, atol=1e-4)


def test_a_dense_operand_has_a_row_for_each_member():
    def combine(members, rows):
        batch = torch.nested.nested_tensor(members)
        if rows.is_cpu:
            return [(each + row) * row for each, row in zip(members, rows)]
        return list(((batch + rows) * rows).unbind())

    assert_matches_cpu(combine, [each.detach() for each in members()], sample(3, 1, 4))


def test_parts_and_masks():
    def compute(members):
        batch = torch.nested.nested_tensor(members)
        results = (
            *batch.chunk(2, -1),
            batch.narrow(0, 1, 2),
            torch.cat([batch, -batch.abs()], -1),
            batch.masked_fill(batch > 0, 7),
        )
        return [each.unbind() for each in results]

    assert_matches_cpu(compute, [each.detach() for each in members()])


@pytest.mark.parametrize("form", ["plain", "causal", "one query", "one head of values"])
def test_attention_over_strided_sequences(form):
    queries = [sample(length, 2, 16) for length in (3, 1, 40)]
    keys = [sample(length, 2, 16) for length in (5, 33, 40)]
    values = [sample(len(each), 1 if form == "one head of values" else 2, 8) for each in keys]
    operands = [torch.nested.nested_tensor(each, device=DEVICE) for each in (queries, keys, values)]
    if form == "one query":
        queries, operands[0] = [queries[0]] * 3, queries[0][None].to(DEVICE)

    def attend(*tensors):
        by_head = (each.transpose(-3, -2) for each in tensors)
        return F.scaled_dot_product_attention(*by_head, is_causal=form == "causal")

    expected = [attend(*each) for each in zip(queries, keys, values, strict=True)]
    torch.testing.assert_close([each.cpu() for each in attend(*operands).unbind()], expected)
