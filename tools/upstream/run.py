"""Runs the device-generic tests of a PyTorch checkout. See docs/contributing/conformance.md."""

import argparse
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from upstream.results import CRASHED, PASSED, Results, failures_of, read_results, report

# Those whose tests are written by hand. Hekla's own tests run PyTorch's tables of samples.
_FILES = """
    test_torch test_nn test_autograd test_linalg test_sparse test_sparse_csr test_nestedtensor
    test_transformers test_binary_ufuncs test_unary_ufuncs test_reductions test_indexing
    test_view_ops test_shape_ops test_sort_and_select test_scatter_gather_ops
    test_tensor_creation_ops test_type_promotion test_spectral_ops test_native_mha test_foreach
    test_optim test_masked test_maskedtensor test_complex test_dlpack test_numpy_interop
    test_segment_reductions test_serialization test_testing test_dataloader test_expanded_weights
    test_prims test_legacy_vmap nn/test_convolution nn/test_dropout nn/test_embedding
    nn/test_pooling nn/test_multihead_attention nn/test_parametrization
    functorch/test_eager_transforms
"""
FILES = _FILES.split()
ONLY_FOR = {"hekla": "privateuse1", "mps": "cpu"}


def run_file(file: str, device: str, only: str, arguments: argparse.Namespace) -> Results:
    """Starts again behind each test that ends its process."""
    results = arguments.results.resolve() / device / f"{file.replace('/', '-')}.jsonl"
    results.parent.mkdir(parents=True, exist_ok=True)
    source = arguments.tests.resolve() / f"{file}.py"
    job = {"file": file, "device": device, "only": only, "results": str(results)}
    job |= {"most": arguments.most, "seconds": arguments.seconds}
    paths = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    environment = os.environ | {
        "HEKLA_FALLBACK": "error",
        "PYTHONPATH": os.pathsep.join(paths),
        "PYTORCH_TESTING_DEVICE_ONLY_FOR": ONLY_FOR.get(device, device),
    }
    # The checkout's own settings are for the PyTorch that it builds.
    command = [sys.executable, "-m", "pytest", source.name, "--noconftest", "-c", os.devnull]
    command += ["-q", "--tb=short", "-p", "no:cacheprovider", "-p", "upstream.worker"]
    command += ["--rootdir", str(source.parent), "--job", json.dumps(job)]
    crashes = -1
    with results.with_suffix(".log").open("a", encoding="utf-8") as log:
        while crashes != (now := [o for o, _ in read_results(results).values()].count(CRASHED)):
            crashes = now
            subprocess.run(command, cwd=source.parent, env=environment, stdout=log, stderr=log)
    return read_results(results)


def counted_results(file: str, arguments: argparse.Namespace) -> Results:
    """Leaves out a failure unless the reference device passes that test."""
    ours = run_file(file, arguments.device, arguments.only, arguments)
    failures = failures_of(ours)
    if not (arguments.reference and failures):
        return ours
    only = "|".join(f"{re.escape(name)}$" for name in failures)
    theirs = run_file(file, arguments.reference, only, arguments)
    return {
        name: result
        for name, result in ours.items()
        if name not in failures or theirs.get(name, [""])[0] == PASSED
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tests", type=Path, help="the checkout's folder `test`")
    parser.add_argument("results", type=Path, help="a folder; tests that it has are not run again")
    parser.add_argument("files", nargs="*", default=FILES, help="such as nn/test_pooling")
    parser.add_argument("--device", choices=["hekla", "mps"], default="hekla")
    parser.add_argument("--reference", choices=["cuda", "cpu"], help="tries the tests that fail")
    parser.add_argument("--most", type=int, default=3, help="parametrisations of each test")
    parser.add_argument("--seconds", type=int, default=120, help="that a test may take")
    parser.add_argument("--only", default="", help="a regular expression for the tests' names")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        files = pool.map(lambda file: counted_results(file, arguments), arguments.files)
    return 0 if report({name: result for file in files for name, result in file.items()}) else 1


if __name__ == "__main__":
    sys.exit(main())
