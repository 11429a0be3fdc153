# Matrix products. PyTorch composes matmul, linear, mv and einsum from these.
own:
  - &any_number [mm, addmm, bmm, baddbmm, addmv, addbmm, addbmm_, addbmm.out, dot, vdot]
  - _addmm_activation
  - [mm.dtype, bmm.dtype, addmm.dtype, baddbmm.dtype]
  - [mm.dtype_out, bmm.dtype_out, addmm.dtype_out, baddbmm.dtype_out]
complex: *any_number
