"""Machines with little memory, and drivers that cap the size of one allocation."""

import pytest

from support.comparison import run_python


def test_blocks_of_any_one_size_fill_the_memory_whatever_was_there_before():
    code = """
        limit = 256 << 20
        for mebibytes in (3, 4, 0.68, 4.1, 1.1, 8.1, 5, 100, 60, 0.51, 11, 33, 17, 2.1, 0.3, 25):
            size, held = int(mebibytes * 2**20), []
            try:
                while True:
                    held.append(torch.empty(size, dtype=torch.uint8, device="hekla"))
            except torch.OutOfMemoryError:
                assert len(held) >= min(limit // size, 0.8 * limit / size), (mebibytes, len(held))
    """
    for profile in ("", "apple"):
        run_python(code, HEKLA_MEMORY_LIMIT="256M", HEKLA_EMULATE=profile)


def test_buffers_are_few_on_apples_driver():
    code = """
        held = [torch.empty(size, device="hekla") for size in [1 << 20] * 400 + [1 << 16] * 400]
        assert torch.hekla.memory_stats()["segment.all.current"] < 40
    """
    run_python(code, HEKLA_EMULATE="apple")


def test_a_tensor_above_the_drivers_cap_exists_and_raises_when_it_is_touched(faulty_vulkan):
    code = """
        import ctypes, os, pytest
        driver = ctypes.CDLL(os.environ["HEKLA_VULKAN_LIBRARY"])
        driver.faulty_cap_sizes(ctypes.c_uint64(32 << 20), ctypes.c_uint64(128 << 20))
        cap = torch.hekla.get_device_properties().largest_allocation
        bound = torch.arange(25 << 20, dtype=torch.int32, device="hekla")
        assert bound[:: 1 << 20].tolist() == [*range(0, 25 << 20, 1 << 20)]
        if cap == 128 << 20:
            before = torch.hekla.memory_reserved()
            whole = torch.empty(40 << 20, device="hekla")
            for touch in (whole.zero_, whole.sum, whole[-4:].cpu, lambda: bound[:4] + whole[:4]):
                with pytest.raises(torch.OutOfMemoryError, match="one allocation at 128.00 MiB"):
                    touch()
            del whole, touch
            assert torch.hekla.memory_reserved() == before
    """
    run_python(code, **faulty_vulkan)


@pytest.mark.parametrize("layers", [3, pytest.param(49, marks=pytest.mark.slow)])
def test_a_model_above_the_cap_loads_with_a_device_map(layers, tmp_path, faulty_vulkan):
    code = f"""
        import ctypes, os, transformers
        if {layers} < 10:
            cap = ctypes.c_uint64(64 << 20)
            ctypes.CDLL(os.environ["HEKLA_VULKAN_LIBRARY"]).faulty_cap_sizes(cap, cap)
        config = transformers.GPT2Config(n_layer={layers}, n_embd=1024, n_head=8, vocab_size=9000)
        model, tokens = transformers.GPT2LMHeadModel(config).eval(), torch.arange(4)[None]
        model.save_pretrained({str(tmp_path)!r})
        loaded = transformers.GPT2LMHeadModel.from_pretrained({str(tmp_path)!r}, device_map="hekla")
        print(torch.hekla.memory_allocated() / 2**30)
        with torch.no_grad():
            ours, expected = loaded(tokens.to("hekla")).logits.cpu(), model(tokens).logits
        torch.testing.assert_close(ours, expected, rtol=1e-3, atol=1e-3)
    """
    assert float(run_python(code, **faulty_vulkan).stdout) > 0.047 * layers
