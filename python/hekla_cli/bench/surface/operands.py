"""The operands of the cases. They are made on the device, and are the same on every device."""

import math

import torch
from torch import Tensor

from hekla_cli.bench.work import Setting

FRACTION_BITS = 23
ENTRIES_PER_ROW = 64  # of the sparse matrices, at full size


class Operands:
    """Each property gives new numbers. The sizes in the comments are the full ones."""

    def __init__(self, setting: Setting, is_batch: bool) -> None:
        self.device = setting.device
        self.edge = setting.pick(8, 32, 64)
        self.side = self.edge**2
        self.count = self.side**2
        order = 16 if is_batch else self.side // 4
        self._matrix_shape = (self.side, order, order) if is_batch else (order, order)
        self._drawn = 0

    def bits(self, *shape: int) -> Tensor:
        """A hash of each element's place, of 31 bits."""
        start, self._drawn = self._drawn, self._drawn + math.prod(shape)
        bits = torch.arange(start + 1, self._drawn + 1, device=self.device)
        for factor in (1_812_433_253, 1_103_515_245, 1_664_525):
            bits = bits * factor & 0x7FFFFFFF
            bits = bits ^ bits >> 15
        return bits.view(shape)

    def uniform(self, *shape: int) -> Tensor:
        """Between 0 and 1, and neither."""
        return ((self.bits(*shape) >> 31 - FRACTION_BITS).float() + 0.5) / 2**FRACTION_BITS

    def signed(self, *shape: int) -> Tensor:
        return self.uniform(*shape) * 4 - 2

    def permutation(self, count: int) -> Tensor:
        return self.bits(count).argsort(stable=True)

    # 4,096 × 4,096.
    x = y = z = property(lambda self: self.signed(self.side, self.side))
    unit = other_unit = property(lambda self: self.uniform(self.side, self.side))
    positive = property(lambda self: self.unit * 4 + 1)
    # Mostly 1, since CUDA's product of millions of other numbers drifts by several per cent.
    near_one = property(lambda self: self.x * (self.unit < 1 / self.side) / self.edge + 1)
    mask = property(lambda self: self.unit < 0.5)
    i = j = property(lambda self: self.bits(self.side, self.side) % self.side)
    shift = property(lambda self: self.i % 8)
    c = d = property(lambda self: torch.complex(self.x, self.x))
    spectra = property(lambda self: torch.fft.rfft(self.x, dim=0))
    out = property(lambda self: self.x)

    @property
    def distinct(self) -> Tensor:
        """No two are equal, so that no device has a tie to break."""
        values = self.permutation(self.count).float() / self.count - 0.5
        return values.view(self.side, self.side)

    @property
    def majorities(self) -> Tensor:
        """Rows of 16, most of whose elements are equal."""
        rows = self.shift.view(-1, 16)
        rows[:, 7:] = rows[:, :1].clone()
        return rows

    # 16,777,216.
    flat = other_flat = property(lambda self: self.signed(self.count))
    places = property(lambda self: self.bits(self.count) % self.count)
    shuffle = property(lambda self: self.permutation(self.count))

    # 4,096.
    vector = other_vector = property(lambda self: self.signed(self.side))
    rows = labels = property(lambda self: self.bits(self.side) % self.side)
    row_shuffle = property(lambda self: self.permutation(self.side))
    boundaries = property(lambda self: self.vector.sort().values)

    # Batches of 64 channels, or of 8 for volumes.
    signals = property(lambda self: self.signed(self.edge, self.edge, self.side))
    images = other_images = property(lambda self: self.signed(*[self.edge] * 4))
    volumes = property(lambda self: self.signed(self.edge // 8, 8, *[self.edge] * 3))
    scale = bias = property(lambda self: self.uniform(self.edge) + 0.5)
    plane_grid = property(lambda self: self.signed(*[self.edge] * 3, 2) / 2)
    volume_grid = property(lambda self: self.signed(self.edge // 8, *[self.edge] * 3, 3) / 2)
    taps = property(lambda self: self.signed(self.edge, self.edge, 3, 3))
    volume_taps = property(lambda self: self.signed(8, 8, 3, 3, 3))
    points = other_points = property(lambda self: self.signed(self.side, self.edge))

    @property
    def coo(self) -> Tensor:
        """262,144 squared, with 64 entries in each row."""
        size, entries = self.side * self.edge, min(self.edge, ENTRIES_PER_ROW)
        stretch = size // entries
        rows = torch.arange(size * entries, device=self.device) // entries
        columns = self.bits(size, entries) % stretch
        columns += torch.arange(entries, device=self.device) * stretch
        indices = torch.stack([rows, columns.flatten()])
        return torch.sparse_coo_tensor(
            indices, self.signed(len(rows)), (size, size), is_coalesced=True, check_invariants=False
        )

    other_coo = coo
    csr = property(lambda self: self.coo.to_sparse_csr())
    tall = other_tall = property(lambda self: self.signed(self.side * self.edge, self.edge))

    @property
    def label_lists(self) -> Tensor:
        """Each row names different columns, up to a -1. Beyond 32, CUDA's gradient races."""
        return self.bits(self.side * self.edge * 2, self.edge // 2).argsort(stable=True) - 1

    # 1,024², or 4,096 × 16².
    b = property(lambda self: self.signed(*self._matrix_shape))

    @property
    def a(self) -> Tensor:
        """Well conditioned, with eigenvalues near one, and in need of pivoting."""
        order = self._matrix_shape[-1]
        matrix = self.b / (4 * order**0.5) + torch.eye(order, device=self.device)
        return matrix.flip(-2)

    @property
    def spd(self) -> Tensor:
        matrix = self.a.flip(-2)
        return (matrix + matrix.mT) / 2

    triangle = property(lambda self: self.spd.tril())
    lu = property(lambda self: torch.linalg.lu_factor(self.a))
    ldl = property(lambda self: torch.linalg.ldl_factor(self.spd))
    reflectors = property(lambda self: torch.geqrf(self.a))
