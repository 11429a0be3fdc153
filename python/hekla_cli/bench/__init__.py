"""`hekla bench`: kernels and models on Hekla, beside CUDA or the CPU."""
