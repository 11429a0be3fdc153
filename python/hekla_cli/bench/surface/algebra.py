"""Products, sparse tensors and factorisations."""

import torch
from torch import linalg

from hekla_cli.bench.surface.pointwise import Call, named

PRODUCTS: dict[str, Call] = {
    "mm": lambda x, y: x @ y,
    "mm-double": lambda x, y: x.double() @ y.double(),
    "mm-complex": lambda c, d: c @ d,
    "addmm": lambda x, y, z: x.addmm(y, z),
    "bmm": lambda images, other_images: images @ other_images,
    "bmm-short": lambda x, y: x.view(-1, 4, 4) @ y.view(-1, 4, 4),
    "addbmm": lambda images, edge: images[0, 0].addbmm(*[images.view(-1, edge, edge)] * 2),
    "mv": lambda x, vector: x @ vector,
    "mv-transposed": lambda x, vector: vector @ x,
    "addr": lambda x, vector, other_vector: x.addr(vector, other_vector),
    "_int_mm": lambda shift: torch._int_mm(shift.char(), shift.char().t()),
    "_weight_int8pack_mm": lambda x, shift, vector: torch._weight_int8pack_mm(
        x[:16], shift.char(), vector
    ),
    "to_sparse": lambda x: x.relu().to_sparse(),
    "to_sparse_csr": lambda x: x.relu().to_sparse_csr(),
    "sparse-coalesce": lambda i, j, flat, side: torch.sparse_coo_tensor(
        torch.stack([i, j]).view(2, -1), flat, (side, side), check_invariants=False
    ).coalesce(),
    "sparse-add": lambda coo, other_coo: coo + other_coo,
    "sparse-mul": lambda coo, other_coo: coo * other_coo,
    "sparse-sum": lambda coo: torch.sparse.sum(coo, 0),
    "sparse-softmax": lambda coo: torch.sparse.softmax(coo, 1),
    "sparse-mm": lambda coo, tall: coo @ tall,
    "csr-mm": lambda csr, tall: csr @ tall,
    "csr-mv": lambda csr, tall: csr @ tall[:, 0].contiguous(),
    "csr-to-csc": lambda csr: csr.to_sparse_csc(),
    "sampled_addmm": lambda csr, tall, other_tall: torch.sparse.sampled_addmm(
        csr, tall, other_tall.t()
    ),
}

SOLVES: dict[str, Call] = {
    **named(linalg, "inv lu lu_factor matrix_exp slogdet", lambda f: lambda a: f(a)),
    **named(linalg, "cholesky ldl_factor", lambda f: lambda spd: f(spd)),
    "det": lambda a: linalg.det(a),
    "cholesky_inverse": lambda triangle: triangle.cholesky_inverse(),
    "cholesky_solve": lambda b, triangle: b.cholesky_solve(triangle),
    "geqrf": lambda spd: spd.geqrf(),
    "householder_product": lambda reflectors: linalg.householder_product(*reflectors),
    "ldl_solve": lambda ldl, b: linalg.ldl_solve(*ldl, b),
    "lstsq": lambda a, b: linalg.lstsq(a, b, driver="gels").solution,
    "lu_solve": lambda lu, b: linalg.lu_solve(*lu, b),
    "lu_unpack": lambda lu: torch.lu_unpack(*lu),
    "matrix_power": lambda a: linalg.matrix_power(a, 5),
    "matrix_rank": lambda a: linalg.matrix_rank(a),
    "ormqr": lambda reflectors, b: torch.ormqr(reflectors[0], reflectors[1], b),
    "pinv": lambda a: linalg.pinv(a),
    "qr": lambda spd: linalg.qr(spd),
    "solve": lambda a, b: linalg.solve(a, b),
    "solve-vector": lambda a, b: linalg.solve(a, b[..., :1]),
    "solve_triangular": lambda triangle, b: linalg.solve_triangular(triangle, b, upper=False),
    "eigvalsh": lambda b: linalg.eigvalsh(b),
    "svdvals": lambda b: linalg.svdvals(b),
}

SPECTRA: dict[str, Call] = named(linalg, "eigh svd eigvals eig", lambda f: lambda b: f(b))
