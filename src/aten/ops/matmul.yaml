# Matrix products. PyTorch composes matmul, linear, mv and einsum from these.
own: [mm, addmm, bmm, baddbmm, addmv, addbmm, addbmm_, addbmm.out, dot, vdot]
