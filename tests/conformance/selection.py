"""Which entries, dtypes and samples a run covers."""

import random
import zlib
from dataclasses import dataclass, field

import numpy
import pytest
import torch

from conformance.databases import dtype_name, name_of
from conformance.expected_failures import Row, row_for
from conformance.verdicts import Failure

# Kernels are slow to compile, so in the slice these checks take only a share of the entries.
SLICE_SHARES = {"gradients": 0.25, "sparse": 0.25, "compiled": 0.15}
# The share of those entries that the slice also runs in a second dtype.
SECOND_DTYPE_SHARE = 0.15


@dataclass
class Case:
    """One check of one entry in one dtype."""

    entry: object
    dtype: torch.dtype | None
    most_samples: int | None
    seed: int
    row: Row | None = None
    is_slice: bool = False
    is_whole: bool = True
    # The results that missed the tolerance, and passed by comparison with double precision.
    near_misses: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    compared: int = 0

    def choose(self, generate):
        """The numbered samples to run. A sample's values do not depend on the choice."""
        for seed in (torch.manual_seed, random.seed, numpy.random.seed):
            seed(0)
        samples = list(enumerate(generate()))
        if self.most_samples is None or len(samples) <= self.most_samples:
            return samples
        self.is_whole = False
        return random.Random(self.seed).sample(samples, self.most_samples)

    def forms(self, plain, others):
        """The calls to make of one sample. The slice adds only one to the plain call."""
        others = list(others)
        if self.is_slice and len(others) > 1:
            self.is_whole = False
            others = [random.Random(self.seed).choice(others)]
        return [plain, *others]


def digest(*words):
    return zlib.crc32(" ".join(map(str, words)).encode())


def sliced(check, dtypes, seed):
    """The dtypes in which the slice runs one sample of an entry."""
    chance = random.Random(seed)
    if chance.random() >= SLICE_SHARES.get(check, 1):
        return []
    main = torch.float32 if torch.float32 in dtypes else dtypes[-1]
    return [main, chance.choice(dtypes)] if chance.random() < SECOND_DTYPE_SHARE else [main]


def cases(config, check, entries, dtypes_of):
    """The parameters of a test. `dtypes_of` gives an entry's dtypes, or [None]."""
    option = config.option
    shard, shards = option.shard
    for entry in entries:
        name = name_of(entry)
        dtypes = sorted(dtypes_of(entry), key=str)
        if option.dtypes:
            dtypes = [each for each in dtypes if each is None or dtype_name(each) in option.dtypes]
        if not dtypes or digest(name) % shards != shard - 1:
            continue
        seed = digest(check, name, option.slice_seed)
        for dtype in dtypes if option.whole else dict.fromkeys(sliced(check, dtypes, seed)):
            words = [name] if dtype is None else [name, dtype_name(dtype)]
            # A known failure runs whole, since a slice might leave out the sample that fails.
            if row := row_for(torch.hekla.get_device_name(), check, *words):
                case = Case(entry, dtype, None, seed, row)
            else:
                case = Case(entry, dtype, option.samples if option.whole else 1, seed)
                case.is_slice = not option.whole
            yield pytest.param(case, id="-".join(words))
