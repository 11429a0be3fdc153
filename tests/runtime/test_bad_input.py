"""Each failure raises a message that names its cause, and leaves the device usable."""

import pytest
import torch

from support.comparison import DEVICE, run_python

RAISES = """
def message_of(kind, action):
    try:
        action()
    except kind as error:
        return str(error)
    raise AssertionError("nothing was raised")
"""


def run_failing(code, **variables):
    return run_python(RAISES + code, **variables)


def test_memory_runs_out_late_and_leaves_tensors_intact():
    run_failing(
        """
limit = 64 << 20
for size in (40_000, 700_000, 1_100_000, 3_000_000, 11_000_000, 23_000_000):
    held = []
    def fill():
        while True:
            held.append(torch.full((size,), len(held) % 251, dtype=torch.uint8, device="hekla"))
    message = message_of(torch.OutOfMemoryError, fill)
    assert "64.00 MiB" in message and "smaller batch" in message, message
    assert limit * 2 / 3 <= size * len(held) <= limit, (size, len(held))
    assert all(each[-1].item() == index % 251 for index, each in enumerate(held))

# A small tensor must not pin the memory that a large one has left.
held.clear()
torch.hekla.empty_cache()
held = torch.empty(30 << 20, dtype=torch.uint8, device="hekla")
del held
small = torch.ones(2 << 20, dtype=torch.uint8, device="hekla")
large = torch.ones(50 << 20, dtype=torch.uint8, device="hekla")
message_of(torch.OutOfMemoryError, lambda: torch.empty(1 << 50, device="hekla"))
assert (small[0] + large[-1]).item() == 2
""",
        HEKLA_MEMORY_LIMIT="64M",
    )


@pytest.mark.parametrize(
    ("name", "value", "remedy"),
    [
        ("HEKLA_FALLBACK", "never", "warn, error, allow"),
        ("HEKLA_MEMORY_LIMIT", "lots", "512M"),
        ("HEKLA_VISIBLE_DEVICES", "7", "7"),
        pytest.param("HEKLA_DISABLE", "matrix,speed", "float64", marks=pytest.mark.slow),
        pytest.param("HEKLA_EMULATE", "pear", "apple", marks=pytest.mark.slow),
        pytest.param("HEKLA_SYNC", "yes", "0, 1", marks=pytest.mark.slow),
    ],
)
def test_a_bad_variable_is_named(name, value, remedy):
    result = run_python('torch.ones(1, device="hekla")', check=False, **{name: value})
    assert result.returncode == 1
    assert name in result.stderr.splitlines()[-1]
    assert remedy in result.stderr.splitlines()[-1]


def test_a_missing_driver_is_named_and_the_cpu_still_trains(tmp_path):
    absent = str(tmp_path / "absent.json")
    run_failing(
        """
assert not torch.hekla.is_available()
assert "driver" in message_of(RuntimeError, lambda: torch.ones(1, device="hekla"))
leaf = torch.ones(2, requires_grad=True)
leaf.sum().backward()
assert leaf.grad.tolist() == [1, 1]
""",
        VK_DRIVER_FILES=absent,
        VK_ICD_FILENAMES=absent,
    )


def test_two_devices_exchange_tensors_but_do_not_mix():
    run_failing(
        """
first = torch.arange(12.0, device="hekla:0").view(3, 4)
second = first.t().to("hekla:1")
assert torch.equal((second * 2).to("hekla:0").cpu(), first.t().cpu() * 2)
for action in (
    lambda: first + second.t(),
    lambda: first @ second,
    lambda: torch.cat([first, second.t()]),
):
    message = message_of(RuntimeError, action)
    assert "hekla:0" in message and "hekla:1" in message, message
assert "hekla:2" in message_of((RuntimeError, ValueError), lambda: first.to("hekla:2"))
assert second.sum().item() == 66
""",
        HEKLA_VISIBLE_DEVICES="0,0",
    )


def test_a_cpu_operand_raises():
    with pytest.raises(RuntimeError, match="same device"):
        torch.ones(2, device=DEVICE) + torch.ones(2)


def test_an_operator_without_a_kernel_runs_on_the_cpu_and_is_counted():
    code = """
        library = torch.library.Library("sample", "DEF")
        library.define("triple(Tensor values) -> Tensor")
        library.impl("triple", lambda values: values * 3, "CPU")
        results = [torch.ops.sample.triple(torch.ones(2, device="hekla")) for _ in range(2)]
        assert results[1].device.type == "hekla" and results[1].tolist() == [3, 3]
        assert torch.hekla.cpu_fallbacks() == {"sample::triple": 2}
    """
    assert run_python(code, HEKLA_FALLBACK="warn").stderr.count("sample::triple") == 1


def test_the_fallback_can_be_forbidden():
    with torch.library._scoped_library("forbidden", "DEF") as library:
        library.define("triple(Tensor values) -> Tensor")
        library.impl("triple", lambda values: values * 3, "CPU")
        with pytest.raises(NotImplementedError, match="forbidden::triple .*HEKLA_FALLBACK"):
            torch.ops.forbidden.triple(torch.ones(2, device=DEVICE))
