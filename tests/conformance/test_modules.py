"""Every entry of PyTorch's module_db."""

from functools import partial

import pytest
import torch

from conformance.arguments import rearranged
from conformance.calls import (
    Call,
    assert_all_match,
    assert_no_complaints,
    complaint_about,
    gradients,
)
from conformance.databases import MODULES, ModuleErrorEnum
from support.comparison import DEVICE


def construct(entry, sample):
    return entry.module_cls(*sample.constructor_input.args, **sample.constructor_input.kwargs)


def forward(module, *arguments, **options):
    # The CPU misreads joined targets that have gaps.
    if isinstance(module, torch.nn.CTCLoss) and arguments[1].is_cpu:
        arguments = (arguments[0], arguments[1].contiguous(), *arguments[2:])
    return module(*arguments, **options)


@pytest.mark.covers(MODULES, lambda entry: entry.dtypes)
def test_module(case):
    entry = case.entry

    def samples():
        for training in (True, False) if entry.train_and_eval_differ else (True,):
            for sample in entry.module_inputs_func(
                entry, device="cpu", dtype=case.dtype, requires_grad=True, training=training
            ):
                if sample.forward_input is None:
                    continue
                module = construct(entry, sample).to(case.dtype).train(training)
                if entry.is_lazy:
                    module(*sample.forward_input.args, **sample.forward_input.kwargs)
                yield (module, *sample.forward_input.args), sample.forward_input.kwargs

    def calls():
        for number, given in case.choose(samples):
            others = [
                ("inference", torch.no_grad()(forward), *given),
                ("backward", gradients(forward), *given),
                ("stepped", forward, *rearranged(given, "stepped")),
            ]
            yield from case.forms(
                Call(f"sample {number}", forward, *given),
                [
                    Call(f"sample {number}, {form}", *rest, checks_strides=False)
                    for form, *rest in others
                ],
            )

    assert_all_match(case, calls())


@pytest.mark.covers(MODULES, lambda entry: [None] if entry.module_error_inputs_func else [])
def test_module_errors(case):
    entry = case.entry

    def provoke(error):
        sample = error.module_error_input
        module = construct(entry, sample)
        if error.error_on == ModuleErrorEnum.FORWARD_ERROR:
            module.to(DEVICE)(*sample.forward_input.args, **sample.forward_input.kwargs)

    errors = entry.module_error_inputs_func(
        entry, device=DEVICE, dtype=torch.float32, requires_grad=False, training=True
    )
    assert_no_complaints(case, [complaint_about(each, partial(provoke, each)) for each in errors])
