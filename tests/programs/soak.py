"""Mixed work for a given time: `soak.py SECONDS`. Prints a digest and the memory after each cycle.

Every cycle has the same shapes and new values. Chains that repeat get fused kernels, which take
memory, so a cycle counts as settled once a few in a row have built none.
"""

import hashlib
import json
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import torch
import torch.nn.functional as F
from torch import nn

from torch_hekla._library import control

DEVICE = "hekla"
STEPS_PER_CYCLE = 4
QUIET_CYCLES = 4
FEWEST_SETTLED_CYCLES = 4


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.SiLU(inplace=True))
        self.attend = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
        self.recur = nn.GRU(16, 10, batch_first=True)

    def forward(self, images):
        tokens = self.attend(F.max_pool2d(self.stem(images), 2).flatten(2).mT)
        return self.recur(tokens[:, :4].float())[0][:, -1]


class Soak:
    def __init__(self):
        torch.manual_seed(0)
        self.scale = 1 if torch.hekla.get_device_properties(0).kind == "software" else 8
        self.network = Network().to(DEVICE)
        self.optimiser = torch.optim.AdamW(self.network.parameters())
        self.table = torch.randn(64, 512 * self.scale, device=DEVICE)
        self.stream = torch.hekla.Stream()
        self.graph = torch.hekla.Graph()
        with torch.hekla.graph(self.graph):
            self.table.mul_(0.9).add_(torch.randn_like(self.table), alpha=0.3)

    def train(self, step):
        batch, side = 2 + step, 10 * self.scale + 2 * step
        images = torch.randn(batch, 3, side, side).pin_memory().to(DEVICE, non_blocking=True)
        with torch.autocast(DEVICE, torch.bfloat16, enabled=step == 0):
            loss = F.cross_entropy(self.network(images), torch.randint(10, (batch,), device=DEVICE))
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return [loss.detach()]

    def entangle(self, chooser):
        """Kernels that read and write overlapping slices, and reuse each other's memory."""
        for _ in range(12):
            first, second = (self.table[at : at + 16] for at in chooser.sample(range(48), 2))
            first.copy_((second @ first.t()).tanh_() @ second / 4 + first.flip(1) / 2).sin_()
        self.graph.replay()
        return [self.table.sum(1)]

    def analyse(self, step):
        self.stream.wait_stream(torch.hekla.current_stream())
        with torch.hekla.stream(self.stream):
            rows = self.table[step : step + 8]
            ordered, order = rows.flatten().sort()
            counts = rows.new_zeros(7).index_add_(0, order % 7, ordered)
            gram = rows.double() @ rows.double().t() + torch.eye(8, device=DEVICE)
            results = [
                counts,
                ordered.cumsum(0),
                torch.fft.rfft(rows).abs(),
                torch.linalg.cholesky(gram),
            ]
        torch.hekla.current_stream().wait_stream(self.stream)
        return results


def round_trip(seed):
    values = torch.randn(100_000, generator=torch.Generator().manual_seed(seed))
    assert torch.equal(values.to(DEVICE).neg().cpu(), -values)


def main(seconds):
    torch.use_deterministic_algorithms(True)
    soak, chooser = Soak(), random.Random(0)
    end, kernels, settled = time.monotonic() + seconds, [], 0
    with ThreadPoolExecutor(1) as pool:
        while time.monotonic() < end or settled < FEWEST_SETTLED_CYCLES:
            transfer = pool.submit(round_trip, len(kernels))
            results = [
                result
                for step in range(STEPS_PER_CYCLE)
                for result in (*soak.train(step), *soak.entangle(chooser), *soak.analyse(step))
            ]
            values = torch.cat([each.flatten().double() for each in results]).cpu()
            assert values.isfinite().all()
            transfer.result()
            control.finish_kernels(0)
            kernels.append(torch.hekla.kernel_count())
            settled += bool(settled or kernels.count(kernels[-1]) > QUIET_CYCLES)
            record = {
                "is_settled": settled > 0,
                "digest": hashlib.sha256(values.numpy().tobytes()).hexdigest(),
                "allocated": torch.hekla.memory_allocated(),
                "reserved": torch.hekla.memory_reserved(),
                "resident": psutil.Process().memory_info().rss,
            }
            print(json.dumps(record))


if __name__ == "__main__":
    main(float(sys.argv[1]))
