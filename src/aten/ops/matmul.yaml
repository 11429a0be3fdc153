# Matrix products. PyTorch composes matmul, linear, mv and einsum from these.
own: &all [mm, addmm, bmm, baddbmm, addmv, addbmm, addbmm_, addbmm.out, dot, vdot]
complex: *all
