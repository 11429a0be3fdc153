"""Runs samples through torch.compile, many in one graph, since each graph has a fixed cost."""

import dataclasses
import functools
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch.utils._pytree import tree_flatten, tree_map_only, tree_unflatten

from conformance.arguments import leaves_of, moved, tensors_of
from conformance.calls import REFUSALS, Call, cotangents_of, differentiable
from support.comparison import DEVICE

# Larger graphs spread the fixed cost further, but take longer to schedule, and to retry.
SAMPLES_PER_GRAPH = 12
TRACED = (torch.Tensor, torch.SymInt, torch.SymFloat, torch.SymBool)


@dataclass
class Sample:
    forward: Call
    backward: Call | None
    # Gives the results that `backward` differentiates.
    process: Callable


def detached(tree):
    return tree_map_only(torch.Tensor, torch.Tensor.detach, tree)


def plain(results):
    return tree_map_only(torch.Tensor, torch.resolve_conj, detached(leaves_of(results)))


def with_zeros_for_none(gradients, inputs):
    """A compiled graph may give zeros where autograd gives None."""
    return [torch.zeros_like(x) if each is None else each for each, x in zip(gradients, inputs)]


class Graph:
    """The samples as one compiled function, forward and backward.

    Dynamo takes the whole as one call, so it cannot leave any part to eager execution.
    """

    def __init__(self, samples, device=DEVICE, backend="inductor"):
        self._samples, self._device = samples, device
        self._unread = {
            (number, side): deque() for number in range(len(samples)) for side in (0, 1)
        }

        @torch.compiler.allow_in_graph
        def trace(*tensors):
            given = self._filled(self._given, tensors)
            self._outcome = tree_flatten([*map(self._trace_one, samples, given)])
            return tuple(each for each in self._outcome[0] if isinstance(each, TRACED))

        torch.compiler.reset()
        self._compiled = torch.compile(
            lambda *tensors: trace(*tensors), fullgraph=True, dynamic=False, backend=backend
        )
        self._run()

    @staticmethod
    def _trace_one(sample, given):
        results = sample.forward.function(*given[0], **given[1])
        outputs = differentiable(sample.process(results)) if sample.backward else []
        # PyTorch drops the lazy conjugation of a result that aliases another.
        return plain(results), outputs

    @staticmethod
    def _filled(flattened, values):
        values = iter(values)
        leaves = [next(values) if isinstance(each, TRACED) else each for each in flattened[0]]
        return tree_unflatten(leaves, flattened[1])

    def _run(self):
        calls = [sample.forward for sample in self._samples]
        given = [moved((call.arguments, call.options), self._device) for call in calls]
        self._given = tree_flatten(given)
        values = self._compiled(*(each for each in self._given[0] if isinstance(each, TRACED)))
        results, outputs = zip(*self._filled(self._outcome, values))

        inputs = [differentiable(each) for each in given]
        gradients = iter(())
        if any(outputs):
            gradients = iter(
                torch.autograd.grad(
                    leaves_of(outputs),
                    leaves_of(inputs),
                    leaves_of([*map(cotangents_of, outputs)]),
                    allow_unused=True,
                )
            )
        torch.hekla.synchronize()
        for number, own in enumerate(inputs):
            operands = tensors_of(given[number])
            found = [next(gradients, None) for _ in own]
            self._unread[number, 0].append((results[number], operands))
            self._unread[number, 1].append((with_zeros_for_none(found, own), operands))

    def _read(self, place):
        """A random operator is read many times."""
        if not self._unread[place]:
            self._run()
        return self._unread[place].popleft()

    def calls(self):
        for number, sample in enumerate(self._samples):
            for side, call in enumerate(comparable_calls(sample)):
                on_device = functools.partial(self._read, (number, side))
                yield dataclasses.replace(call, on_device=on_device)


def comparable_calls(sample):
    """The calls, changed to give on the CPU what Graph gives. A compiler chooses its strides."""

    def forward(*arguments, **options):
        return plain(sample.forward.function(*arguments, **options))

    def backward(*arguments, **options):
        gradients = sample.backward.function(*arguments, **options)
        return with_zeros_for_none(gradients, differentiable((arguments, options)))

    yield dataclasses.replace(sample.forward, function=forward, checks_strides=False)
    if sample.backward:
        yield dataclasses.replace(sample.backward, function=backward)


def runs_on_cpu(call):
    try:
        call.run("cpu")
    except REFUSALS:
        return False
    return True


def without_gradients(sample):
    call = sample.forward
    arguments, options = detached((call.arguments, call.options))
    return Sample(dataclasses.replace(call, arguments=arguments, options=options), None, None)


def can_be_traced(sample):
    """Whether PyTorch gets as far as Inductor with the sample on the CPU."""
    try:
        Graph([sample], "cpu", "aot_eager_decomp_partition")
    except Exception:
        return False
    return True


def raising(error):
    def on_device():
        raise error

    return on_device


def calls_in_one_graph(samples):
    """If the graph fails, each sample gets its own."""
    try:
        graph = Graph(samples)
    except Exception as error:
        if len(samples) > 1:
            for sample in samples:
                yield from calls_in_one_graph([sample])
        # Within one call, Dynamo loses track of a number that is read from a tensor.
        elif "PendingUnbackedSymbolNotFound" not in str(error) and can_be_traced(samples[0]):
            yield dataclasses.replace(samples[0].forward, on_device=raising(error))
    else:
        yield from graph.calls()


def compiled_calls(samples):
    samples = [
        sample if sample.backward and runs_on_cpu(sample.backward) else without_gradients(sample)
        for sample in samples
    ]
    samples = [sample for sample in samples if runs_on_cpu(sample.forward)]
    # The caches cannot see into a call that Dynamo does not trace.
    with (
        torch._functorch.config.patch(enable_autograd_cache=False),
        torch._inductor.config.patch(fx_graph_cache=False),
    ):
        for first in range(0, len(samples), SAMPLES_PER_GRAPH):
            yield from calls_in_one_graph(samples[first : first + SAMPLES_PER_GRAPH])
