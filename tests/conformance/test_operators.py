"""Every entry of PyTorch's op_db."""

import dataclasses

import pytest
import torch

from conformance.arguments import OnHost, is_inexact, mapped, moved, rearranged, tensors_of
from conformance.calls import (
    REFUSALS,
    Call,
    assert_all_match,
    assert_no_complaints,
    complaint_about,
    gradients,
    with_fixed_draws,
)
from conformance.compilation import Sample, compiled_calls
from conformance.databases import OPERATORS
from conformance.invariants import differentiated_of, gradient_invariants_of, invariants_of
from support.comparison import DEVICE, laid_out

SPARSE_LAYOUTS = [torch.sparse_coo, torch.sparse_csr]
# On every device, PyTorch's own code gives an `out` with gaps new strides or refuses it.
RESHAPE_OUT = ["matmul", "nn.functional.linear"]
# PyTorch's own references give their saved statistics the input's dtype on the CPU alone.
SAVE_STATISTICS = [
    "_batch_norm_with_update",
    "_native_batch_norm_legit",
    "native_batch_norm",
    "native_layer_norm",
]
# Randomised algorithms, whose results depend on the matrix that they draw.
DRAW_A_MATRIX = ["pca_lowrank", "svd_lowrank"]
HAVE_TOO_MANY_DIMENSIONS = ["amax", "amin", "aminmax"]


def forward_dtypes(entry):
    return entry.supported_dtypes("cpu")


def backward_dtypes(entry):
    return {each for each in entry.supported_backward_dtypes("cpu") if is_inexact(each)}


def sparse_dtypes(entry):
    return forward_dtypes(entry) if any(map(entry.supports_sparse_layout, SPARSE_LAYOUTS)) else []


def names_cuda(argument):
    device = getattr(argument, "device", argument)
    return isinstance(device, torch.device) and device.type == "cuda"


def samples_of(case, requires_grad=False):
    def samples():
        for sample in case.entry.sample_inputs("cpu", case.dtype, requires_grad, set_seed=False):
            # Beside a CUDA device, `to` has samples that go there.
            if not any(map(names_cuda, sample.args)):
                yield sample

    return case.choose(samples)


def call_of(entry, number, sample):
    arguments, options = [sample.input, *sample.args], dict(sample.kwargs)
    if entry.name == "tensor_split" and isinstance(arguments[1], torch.Tensor):
        arguments[1] = OnHost(arguments[1])
    if entry.is_factory_function or "device" in options or entry.name.startswith("signal."):
        options["device"] = "cpu"
    # The strides of the CPU's transforms depend on the FFT library that PyTorch was built with.
    checks_strides = not entry.name.startswith("fft.")
    return Call(
        f"sample {number}",
        with_fixed_draws(entry.op) if entry.name in DRAW_A_MATRIX else entry.op,
        tuple(arguments),
        options,
        checks_strides,
        invariants_of(entry),
        widened_results=(1, 2) if entry.name in SAVE_STATISTICS else (),
    )


def variant(call, label, **changes):
    return dataclasses.replace(call, label=f"{call.label}, {label}", **changes)


def in_layout(call, layout):
    arguments, options = rearranged((call.arguments, call.options), layout)
    # Where inputs are not contiguous, PyTorch's own devices differ in their results' strides.
    return variant(call, layout, arguments=arguments, options=options, checks_strides=False)


def with_out(entry, call, *, resized):
    """The results go into tensors that have gaps and stale values, or that have no elements yet."""
    try:
        models = call.run("cpu")[0]
    except REFUSALS:
        return
    if len(tensors_of(models)) != len(models) or any(
        each.layout != torch.strided for each in models
    ):
        return
    outs = [
        each.new_empty(0) if resized else laid_out(torch.ones(each.shape).to(each.dtype), "stepped")
        for each in models
    ]

    def function(*arguments, out, **options):
        # Some of the CPU's kernels, such as triu's, take `out` to be contiguous.
        fills_gaps = out[0].is_cpu and entry.name not in RESHAPE_OUT
        given = tuple(each.contiguous() if fills_gaps else each for each in out)
        call.function(*arguments, out=given[0] if len(out) == 1 else given, **options)
        return [each if each is used else each.copy_(used) for each, used in zip(out, given)]

    def invariants(results, *arguments, out, **options):
        return call.invariants(results, *arguments, **options)

    yield variant(
        call,
        "out=",
        function=function,
        options={**call.options, "out": tuple(outs)},
        checks_strides=not resized,
        invariants=call.invariants and invariants,
    )


def other_forms(entry, call, number, sample):
    stepped = in_layout(call, "stepped")
    if tensors := tensors_of((call.arguments, call.options)):
        yield stepped
    if any(each.dim() > 1 for each in tensors):
        yield in_layout(call, "reversed")
    if any(each.is_complex() for each in tensors):
        yield in_layout(call, "conjugated")
    if entry.supports_out:
        yield from with_out(entry, call, resized=False)
        yield from with_out(entry, call, resized=True)
    if entry.inplace_variant and not sample.broadcasts_input:
        yield variant(stepped if number % 2 else call, "in place", function=entry.inplace_variant)


@pytest.mark.covers(OPERATORS, forward_dtypes)
def test_values(case):
    def calls():
        for number, sample in samples_of(case):
            call = call_of(case.entry, number, sample)
            yield from case.forms(call, other_forms(case.entry, call, number, sample))

    assert_all_match(case, calls())


def backward_of(entry, call, sample):
    return variant(
        call,
        "backward",
        function=gradients(call.function, differentiated_of(entry, sample)),
        checks_strides=False,
        invariants=gradient_invariants_of(entry),
        widened_results=(),
    )


@pytest.mark.covers(OPERATORS, backward_dtypes)
def test_gradients(case):
    def calls():
        for number, sample in samples_of(case, requires_grad=True):
            call = backward_of(case.entry, call_of(case.entry, number, sample), sample)
            yield call
            yield in_layout(call, "reversed" if number % 2 else "stepped")

    assert_all_match(case, calls())


@pytest.mark.covers(OPERATORS, forward_dtypes)
def test_compiled(case):
    entry, samples = case.entry, []
    has_gradients = case.dtype in backward_dtypes(entry)
    for number, sample in samples_of(case, requires_grad=has_gradients):
        call = call_of(entry, number, sample)
        backward = backward_of(entry, call, sample) if has_gradients else None
        samples.append(Sample(call, backward, differentiated_of(entry, sample)))
    assert_all_match(case, compiled_calls(samples))


@pytest.mark.covers(OPERATORS, sparse_dtypes)
def test_sparse(case):
    entry = case.entry

    def samples():
        for layout in filter(entry.supports_sparse_layout, SPARSE_LAYOUTS):
            try:
                yield from entry.sample_inputs_sparse(layout, "cpu", case.dtype)
            except NotImplementedError:  # The entry has only dense samples.
                for sample in entry.sample_inputs("cpu", case.dtype, set_seed=False):
                    if layout == torch.sparse_coo or sample.input.dim() == 2:
                        sample.input = sample.input.to_sparse(layout=layout)
                        yield sample

    calls = (call_of(entry, *each) for each in case.choose(samples))
    assert_all_match(case, calls)


@pytest.mark.covers(OPERATORS, lambda entry: [None] if entry.error_inputs_func else [])
def test_errors(case):
    def complaint(error, arguments, options):
        return complaint_about(error, lambda: case.entry(*arguments, **options))

    # A tensor of 65 dimensions cannot be filled on the device, though it can be moved there.
    maker = "cpu" if case.entry.name in HAVE_TOO_MANY_DIMENSIONS else DEVICE
    errors = list(case.entry.error_inputs(maker))
    if not errors:
        pytest.skip("PyTorch has no error inputs for this device")

    def own_complaint(error):
        sample = error.sample_input
        given = (sample.input, *sample.args), sample.kwargs
        ours = complaint(error, *(given if maker == DEVICE else moved(given, DEVICE)))
        # A few error inputs are mistaken, and the CPU takes them as the device does.
        is_shared = ours and ours == complaint(error, *mapped(given, torch.Tensor.cpu))
        return None if is_shared else ours

    assert_no_complaints(case, map(own_complaint, errors))
