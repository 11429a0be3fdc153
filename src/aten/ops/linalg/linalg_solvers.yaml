# Solvers whose functions in PyTorch are tied to the CPU or to CUDA.
own: &all [_cholesky_solve_helper, linalg_lstsq.out]
complex: *all
