"""The "hekla" back end of torch.distributed, on three ranks. No back end is named to make them.

Every rank draws the same tensors, so each knows what the others hold.
"""

import functools
import threading
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from torch.distributed import ReduceOp
from torch.distributed import _functional_collectives as functional

from support.comparison import DEVICE, DTYPES, LAYOUTS, laid_out, mirrored, sample
from support.ranks import SIZE, on_every_rank, wait_until

RANKS = range(SIZE)
STORED = [torch.uint16, torch.uint32, torch.uint64, torch.float8_e4m3fn, torch.float8_e5m2]
COMPLEX = [torch.complex64, torch.complex128]
COMBINE = {
    "SUM": torch.add,
    "AVG": torch.add,
    "PRODUCT": torch.mul,
    "MIN": torch.minimum,
    "MAX": torch.maximum,
    "BAND": torch.bitwise_and,
    "BOR": torch.bitwise_or,
    "BXOR": torch.bitwise_xor,
}


def draw(*shape, dtype=torch.float32):
    """A tensor for each rank, of whole numbers whose sums and products every dtype holds."""
    if dtype.is_complex:
        return [torch.complex(*draw(*shape)[:2]).to(dtype) for _ in RANKS]
    low = -4 if dtype.is_signed else 0
    return [torch.randint(low, 2 if dtype == torch.bool else 5, shape).to(dtype) for _ in RANKS]


def placed(tensor, layout="dense", device=DEVICE):
    return mirrored(laid_out(tensor, layout), device)


def blank(like, layout="dense", device=DEVICE):
    return placed(torch.ones(like.shape).to(like.dtype), layout, device)


def assert_equal(result, expected):
    torch.testing.assert_close(result, expected, rtol=0, atol=0, check_device=False)


def reduced(terms, op):
    dtype = terms[0].dtype
    wide = torch.complex128 if dtype.is_complex else torch.float64
    if not dtype.is_complex and not dtype.is_floating_point:
        wide = torch.int64
    total = functools.reduce(COMBINE[op], [term.to(wide) for term in terms])
    if op == "AVG":
        total = total.div(SIZE, rounding_mode="trunc" if wide == torch.int64 else None)
    return total.to(dtype)


def is_defined(op, dtype):
    if op.startswith("B"):
        return not dtype.is_floating_point and not dtype.is_complex
    if op == "AVG":
        return dtype not in (torch.bool, torch.uint64)
    return op == "SUM" or not dtype.is_complex


def check_reductions(rank, op, dtype, layout="dense", device=DEVICE):
    terms = draw(2 * SIZE, 5, dtype=dtype)
    own, share = (blank(terms[0], layout, device), blank(terms[0][:2], layout, device))
    calls = [
        lambda: dist.all_reduce(own.copy_(terms[rank]), getattr(ReduceOp, op)),
        lambda: dist.reduce(own.copy_(terms[rank]), 1, getattr(ReduceOp, op)),
        lambda: dist.reduce_scatter_tensor(share, own.copy_(terms[rank]), getattr(ReduceOp, op)),
    ]
    if not is_defined(op, dtype):
        for call in calls:
            with pytest.raises((TypeError, ValueError), match=r"not defined for|does not support"):
                call()
        return
    total = reduced(terms, op)
    # A third is the one result that is rounded.
    check = assert_equal
    if op == "AVG" and dtype.itemsize > 1:
        check = functools.partial(torch.testing.assert_close, check_device=False)
    calls[0]()
    check(own.cpu(), total)
    calls[1]()
    check(own.cpu(), total if rank == 1 else terms[rank])
    calls[2]()
    check(share.cpu(), total.chunk(SIZE)[rank])
    assert_equal(own.cpu(), terms[rank])


def check_movements(rank, dtype, layout="dense", device=DEVICE, shape=(SIZE, 5)):
    tensors = draw(*shape, dtype=dtype)
    place = functools.partial(placed, layout=layout, device=device)
    new = functools.partial(blank, layout=layout, device=device)

    def check(results, expected):
        assert_equal([each.cpu() for each in results], list(expected))

    own = place(tensors[rank])
    dist.broadcast(own, 2)
    check([own], [tensors[2]])

    own, parts = place(tensors[rank]), [new(each) for each in tensors]
    dist.all_gather(parts, own)
    check(parts, tensors)

    whole = new(torch.stack(tensors))
    dist.all_gather_into_tensor(whole, own)
    check(whole, tensors)

    parts = [new(each) for each in tensors] if rank == 1 else None
    dist.gather(own, parts, 1)
    if rank == 1:
        check(parts, tensors)

    part = new(tensors[0])
    dist.scatter(part, parts, 1)
    check([part], [tensors[rank]])

    rows = [each.chunk(SIZE)[rank] for each in tensors]
    dist.all_to_all_single(part, own)
    check(part.chunk(SIZE), rows)

    parts = [new(each) for each in rows]
    dist.all_to_all(parts, list(own.chunk(SIZE)))
    check(parts, rows)

    sending = dist.isend(own, (rank + 1) % SIZE)
    dist.recv(part, (rank - 1) % SIZE)
    sending.wait()
    check([part, own], [tensors[rank - 1], tensors[rank]])


@on_every_rank
def test_it_is_the_default_back_end(rank):
    assert dist.get_default_backend_for_device(DEVICE) == dist.Backend.HEKLA == "hekla"
    assert dist.group.WORLD._get_backend(torch.device(DEVICE)).name() == "hekla"
    assert torch.ones(1, device=DEVICE).device.index == rank % 2


@pytest.mark.parametrize("op", COMBINE)
@on_every_rank
def test_every_reduction(rank, op):
    for dtype in (torch.float32, torch.int64, torch.bool):
        check_reductions(rank, op, dtype)


@on_every_rank
def test_every_dtype_is_summed_and_moved(rank):
    for dtype in DTYPES + STORED + COMPLEX:
        check_reductions(rank, "SUM", dtype)
        check_movements(rank, dtype)


@pytest.mark.parametrize("device", ["cpu", pytest.param(DEVICE, marks=pytest.mark.slow)])
@on_every_rank
def test_every_reduction_of_every_dtype(rank, device):
    for dtype in DTYPES + STORED + COMPLEX:
        for op in COMBINE:
            check_reductions(rank, op, dtype, device=device)
        check_movements(rank, dtype, device=device)


@pytest.mark.parametrize("layout", LAYOUTS[1:])
@on_every_rank
def test_any_layout(rank, layout):
    check_reductions(rank, "SUM", torch.float32, layout)
    check_movements(rank, torch.float32, layout)


@on_every_rank
def test_empty_single_and_large_tensors(rank):
    check_movements(rank, torch.float32, shape=(SIZE, 0))
    check_movements(rank, torch.float32, shape=(SIZE, 400_000))
    for shape in [(), (0,), (1_200_000,)]:
        terms = draw(*shape)
        own = placed(terms[rank])
        dist.all_reduce(own)
        assert_equal(own, sum(terms))


@on_every_rank
def test_values_at_the_ends_of_their_dtypes(rank):
    for dtype, values, op, expected in [
        (torch.float16, [60_000] * SIZE, ReduceOp.AVG, 60_000),
        (torch.int8, [127] * SIZE, ReduceOp.AVG, 127),
        (torch.int16, [32_767, 1, 0], ReduceOp.SUM, -32_768),
        (torch.uint32, [1, 2**32 - 1, 5], ReduceOp.MAX, 2**32 - 1),
        (torch.uint64, [1, 2**64 - 1, 5], ReduceOp.MAX, 2**64 - 1),
        (torch.uint64, [3, 2**63, 5], ReduceOp.MIN, 3),
    ]:
        own = torch.tensor(values[rank], dtype=dtype).to(DEVICE)
        dist.all_reduce(own, op)
        assert own.item() == expected, (dtype, op)


@on_every_rank
def test_each_rank_may_scale_its_term(rank):
    terms = draw(SIZE, 4)
    expected = sum(term * (index + 1) for index, term in enumerate(terms))
    for factor in (rank + 1.0, torch.tensor([rank + 1.0], device=DEVICE)):
        own, share = placed(terms[rank]), blank(expected[0])
        dist.reduce_scatter_tensor(share, own, dist._make_nccl_premul_sum(factor))
        dist.all_reduce(own, dist._make_nccl_premul_sum(factor))
        assert_equal((own, share), (expected, expected[rank]))


@on_every_rank
def test_parts_may_differ_in_size(rank):
    tensors = [sample(size, 2) for size in (3, 0, 1)]
    parts = [blank(each) for each in tensors]
    dist.all_gather(parts, placed(tensors[rank]))
    assert_equal(parts, tensors)

    share = blank(tensors[rank])
    dist.reduce_scatter(share, [placed(each * rank) for each in tensors], ReduceOp.MAX)
    assert_equal(share, (tensors[rank] * 2).relu())

    counts = [[1, 0, 2], [4, 1, 0], [0, 3, 2]]
    tensors = [sample(sum(row), 2) for row in counts]
    expected = torch.cat([each.split(row)[rank] for each, row in zip(tensors, counts)])
    result = blank(expected)
    dist.all_to_all_single(
        result, placed(tensors[rank]), [row[rank] for row in counts], counts[rank]
    )
    assert_equal(result, expected)


@on_every_rank
def test_outputs_may_share_memory_with_inputs(rank):
    tensors = draw(SIZE, 4)
    own = placed(tensors[rank])
    dist.all_gather_into_tensor(own, own[rank])
    assert_equal(own, torch.stack([tensors[peer][peer] for peer in RANKS]))
    dist.reduce_scatter_tensor(own[rank], own.copy_(tensors[rank]))
    assert_equal(own[rank], sum(tensors)[rank])
    dist.all_to_all_single(own, own.copy_(tensors[rank]))
    assert_equal(own, torch.stack([each[rank] for each in tensors]))


@on_every_rank
def test_parameters_and_inference_tensors_are_written_outside_autograd(rank):
    terms = draw(4, 2)
    weight = placed(terms[rank], "reversed").requires_grad_()
    version = weight._version
    dist.all_reduce(weight, ReduceOp.MAX)
    assert weight._version == version and weight.grad_fn is None
    with torch.inference_mode():
        activation = terms[rank].to(DEVICE)
        dist.all_reduce(activation, ReduceOp.MAX)
    assert_equal([weight.detach(), activation], [reduced(terms, "MAX")] * 2)


@pytest.mark.parametrize("names_device", [False, True])
@on_every_rank
def test_coalesced_calls(rank, names_device):
    lists = [draw(SIZE, 2), draw(SIZE, dtype=torch.int64), draw(2 * SIZE)]
    device = torch.device(DEVICE) if names_device else None
    own = [placed(each[rank]) for each in lists]
    wholes = [blank(torch.cat(each)) for each in lists]
    shares = [blank(each[0].chunk(SIZE)[0]) for each in lists]
    for collective, arguments in [
        (dist.all_gather_into_tensor, zip(wholes, own)),
        (dist.reduce_scatter_tensor, zip(shares, own)),
        (dist.all_reduce, zip(own)),
    ]:
        with dist._coalescing_manager(device=device, async_ops=True) as manager:
            for each in arguments:
                collective(*each)
        manager.wait()
    assert_equal(wholes, [torch.cat(each) for each in lists])
    assert_equal(shares, [sum(each).chunk(SIZE)[rank] for each in lists])
    assert_equal(own, [sum(each) for each in lists])

    floats = lists[::2]
    parts = [[blank(each[peer]) for each in floats] for peer in RANKS]
    dist.group.WORLD.allgather_coalesced(parts, [placed(each[rank]) for each in floats]).wait()
    assert_equal(parts, [[each[peer] for each in floats] for peer in RANKS])


@on_every_rank
def test_sparse_tensors_are_summed(rank):
    terms = [each.relu() for each in draw(6, 2)]
    own = terms[rank].to_sparse(1).to(DEVICE)
    dist.all_reduce(own)
    assert own.device.type == DEVICE
    assert_equal(own.cpu().to_dense(), sum(terms))


@on_every_rank
def test_objects(rank):
    objects = [{"rank": peer, "text": "x" * 1000 * peer} for peer in RANKS]
    gathered = [None] * SIZE
    dist.all_gather_object(gathered, objects[rank])
    assert gathered == objects

    gathered = [None] * SIZE if rank == 0 else None
    dist.gather_object(objects[rank], gathered)
    assert gathered == (objects if rank == 0 else None)

    own = [objects[rank]]
    dist.broadcast_object_list(own, 2, device=torch.device(DEVICE))
    assert own == objects[2:]
    dist.scatter_object_list(own, gathered)
    assert own == [objects[rank]]

    if rank == 1:
        dist.send_object_list(own, 0)
    elif rank == 0:
        assert dist.recv_object_list(own, 1) == 1 and own == [objects[1]]


@on_every_rank
def test_functional_collectives_and_their_gradients(rank):
    world, tensors = dist.group.WORLD, draw(SIZE, 2 * SIZE)
    own = placed(tensors[rank])
    results = [
        functional.all_reduce(own, "max", world),
        functional.broadcast(own, 1, world),
        functional.all_gather_tensor(own, 1, world),
        functional.reduce_scatter_tensor(own, "sum", 1, world),
        functional.all_to_all_single(own, None, None, world),
        *functional.all_reduce_coalesced([own, own[0]], "sum", world),
    ]
    expected = [
        reduced(tensors, "MAX"),
        tensors[1],
        torch.cat(tensors, 1),
        sum(tensors).chunk(SIZE, 1)[rank],
        torch.stack([each[rank] for each in tensors]),
        sum(tensors),
        sum(tensors)[0],
    ]
    assert_equal([each.cpu() for each in results], expected)

    gathered = functional.all_gather_tensor_autograd(own.requires_grad_(), 0, world)
    (gathered * torch.cat(tensors).to(DEVICE)).sum().backward()
    assert_equal(own.grad.cpu(), SIZE * tensors[rank])


@on_every_rank
def test_subgroups_run_beside_each_other(rank):
    terms = draw(4)
    groups = {
        members: dist.new_group(members, backend="hekla") for members in [(0, 2), (1, 2), (1,)]
    }
    started = []
    for members, group in groups.items():
        if rank in members:
            own = placed(terms[rank])
            started.append((dist.all_reduce(own, group=group, async_op=True), own, members))
    for work, own, members in started:
        work.wait()
        assert_equal(own, sum(terms[member] for member in members))
        # Destroying a group finishes what it has begun.
        work = dist.broadcast(own.copy_(terms[rank]), members[-1], groups[members], async_op=True)
        negated = work.get_future().then(lambda future: -future.value()[0])
        dist.destroy_process_group(groups[members])
        assert_equal(negated.value(), -terms[members[-1]])


@on_every_rank
def test_messages_are_matched_by_peer_tag_and_order(rank):
    def message(number):
        return torch.full((3,), float(number), device=DEVICE)

    if rank == 0:
        inbox = message(0)
        for tag, number in [(7, 13), (5, 11), (5, 12)]:
            assert dist.recv(inbox, 1, tag=tag) == 1
            assert_equal(inbox, message(number))
        senders = {dist.recv(inbox, tag=9): inbox[0].item() for _ in range(2)}
        assert senders == {1: 1, 2: 2}
    else:
        numbers = [(5, 11), (5, 12), (7, 13)] if rank == 1 else []
        for work in [dist.isend(message(n), 0, tag=tag) for tag, n in [*numbers, (9, rank)]]:
            work.wait()

    peers = [peer for peer in RANKS if peer != rank]
    inboxes = [message(-1) for _ in peers]
    sends = [dist.P2POp(dist.isend, message(10 * rank + peer), peer) for peer in peers]
    receives = [dist.P2POp(dist.irecv, inbox, peer) for inbox, peer in zip(inboxes, peers)]
    for work in dist.batch_isend_irecv(sends + receives):
        work.wait()
    assert_equal(inboxes, [message(10 * peer + rank) for peer in peers])


@on_every_rank
def test_a_call_returns_before_the_other_ranks_make_it(rank):
    store, terms = dist.group.WORLD.get_group_store(), draw(5)
    own = placed(terms[rank])
    if rank != 0:
        store.wait(["rank 0 has gone on"])
    works = [dist.all_reduce(own, async_op=True), dist.barrier(async_op=True)]
    doubled = works[0].get_future().then(lambda future: future.value()[0] * 2)
    if rank == 0:
        assert (placed(terms[0]) + 1).sum().item() == terms[0].sum() + 5
        assert not any(work.is_completed() for work in works)
        with pytest.raises(RuntimeError, match="timed out"):
            works[0].wait(timedelta(milliseconds=10))
        store.set("rank 0 has gone on", "")
    # Nothing has to wait on a work for it to end.
    wait_until(works[1].is_completed)
    assert_equal([own, doubled.wait(), *works[0].result()], [sum(terms) * n for n in (1, 2, 1)])


@on_every_rank
def test_a_callbacks_collectives_keep_their_place_on_every_rank(rank):
    """Rank 0 runs the callback in the background, after queueing more. Others run it at once."""
    store, lists = dist.group.WORLD.get_group_store(), [draw(4) for _ in range(3)]
    first, nested, last = (placed(each[rank]) for each in lists)
    threads = []

    def callback(_):
        threads.append(threading.current_thread())
        dist.all_reduce(nested, async_op=True).get_future().wait()

    if rank != 0:
        store.wait(["rank 0 has queued"])
    future = dist.all_reduce(first, async_op=True).get_future()
    if rank != 0:
        future.wait()
    called = future.then(callback)
    work = dist.all_reduce(last, async_op=True)
    store.set(f"rank {rank} has queued", "")
    called.wait()
    work.wait()
    assert (threads == [threading.main_thread()]) == (rank != 0)
    assert_equal([first, nested, last], [sum(each) for each in lists])


@on_every_rank
def test_memory_stays_flat(rank):
    own, whole = torch.ones(1000, device=DEVICE), torch.ones(SIZE * 1000, device=DEVICE)
    dist.barrier()
    before = torch.hekla.memory_allocated()
    for _ in range(50):
        dist.all_reduce(own.clone(), async_op=True)
        dist.reduce_scatter_tensor(own.clone(), whole, async_op=True)
    dist.barrier()
    assert torch.hekla.memory_allocated() <= before


def assert_group_works():
    own = torch.ones(2, device=DEVICE)
    dist.all_reduce(own)
    assert own.tolist() == [SIZE, SIZE]


@on_every_rank
def test_bad_arguments_raise(rank):
    own, world = torch.ones(4, device=DEVICE), dist.group.WORLD
    elsewhere = torch.ones(SIZE * 4, device=f"hekla:{1 - rank % 2}")
    for call, message in [
        (lambda: dist.all_gather([own] * 2, own), "each of 3 ranks"),
        (lambda: dist.all_gather([own[:2]] * SIZE, own), "own part"),
        (lambda: dist.all_gather_into_tensor(own, own), "need a tensor of 12"),
        (lambda: dist.all_gather_into_tensor(own.repeat(SIZE).int(), own), "must match"),
        (lambda: dist.all_gather_into_tensor(elsewhere, own), "same device"),
        (lambda: dist.reduce_scatter_tensor(own, own), "need a tensor of 12"),
        (lambda: dist.reduce_scatter(own, [own[:3]] * SIZE), "does not suit"),
        (lambda: dist.all_to_all_single(own, own), "cannot be split"),
        (lambda: dist.all_to_all_single(own, own, [2, 2], [2, 2]), "each of 3 ranks"),
        (lambda: dist.all_to_all_single(own, own, [5, -1, 0], [5, -1, 0]), "non-negative"),
        (lambda: dist.all_to_all_single(own[0], own[0]), "no dimensions"),
        (lambda: dist.all_reduce(own[:1].expand(3)), "more than one element"),
        (lambda: dist.all_reduce(own.cpu().to_sparse().to(DEVICE), ReduceOp.MAX), "only sum"),
        (lambda: dist.broadcast(own.cpu().to_sparse().to(DEVICE), 0), "only dense"),
        (lambda: dist.broadcast(own, group_src=SIZE), "no rank 3"),
        (lambda: world.allreduce([own, own]), "one tensor"),
        (lambda: world.send([own], rank, 0), "own peer"),
        (lambda: world.recv([own], SIZE, 0), "no rank 3"),
        (lambda: dist.isend(own, (rank + 1) % SIZE, tag=-1), "tag is -1"),
    ]:
        with pytest.raises((ValueError, RuntimeError), match=message):
            call()
    assert_group_works()


@on_every_rank
def test_ranks_that_disagree_all_raise_and_carry_on(rank):
    own, is_odd = torch.ones(6, device=DEVICE), rank == 1
    for call in [
        lambda: dist.all_reduce(own[: 6 - is_odd]),
        lambda: dist.all_reduce(own.int() if is_odd else own),
        lambda: dist.all_reduce(own, ReduceOp.MAX if is_odd else ReduceOp.SUM),
        lambda: dist.broadcast(own, rank),
        lambda: dist.barrier() if is_odd else dist.all_reduce(own),
        lambda: dist.all_gather_into_tensor(own.new_empty(SIZE, 1 + is_odd), own[: 1 + is_odd]),
        lambda: dist.all_to_all_single(own.clone(), own, None, [3, 2, 1] if is_odd else None),
    ]:
        with pytest.raises(dist.DistBackendError, match="ranks disagree"):
            call()
    if rank == 0:
        dist.send(own, 1)
        dist.send(own[:2] * 5, 1)
    elif rank == 1:
        with pytest.raises(dist.DistBackendError, match="sent 6 Float.* has 2 Float"):
            dist.recv(own[:2], 0)
        dist.recv(own[:2], 0)
        assert own[:3].tolist() == [5, 5, 1]
    assert_group_works()


@on_every_rank
def test_a_kernels_fault_on_one_rank_raises_on_all(rank):
    index = torch.tensor([9 if rank == 2 else 0], device=DEVICE)
    picked = torch.ones(3, device=DEVICE).index_select(0, index)
    with pytest.raises(RuntimeError, match="index_select" if rank == 2 else "rank 2 reported"):
        dist.all_reduce(picked)
    assert_group_works()


@on_every_rank
def test_a_silent_rank_makes_the_others_raise_after_the_timeout(rank):
    group = dist.new_group(backend="hekla")
    group.set_timeout(timedelta(seconds=0.3))
    if rank != 2:
        for _ in range(2):
            with pytest.raises(dist.DistBackendError, match="within the timeout"):
                dist.all_reduce(torch.ones(2, device=DEVICE), group=group)
    assert_group_works()
    dist.destroy_process_group(group)


@on_every_rank
def test_the_profiler_names_each_call(rank):
    with torch.autograd.profiler.profile() as profile:
        assert_group_works()
    assert "hekla:all_reduce" in {event.name for event in profile.function_events}
