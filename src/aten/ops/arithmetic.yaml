# Arithmetic on every dtype.
includes: [ATen/native/BinaryOps.h, ATen/native/UnaryOps.h]
own: [add.Tensor, sub.Tensor]
maps:
  kernels/map/functions/arithmetic.glsl:
    mul: {ops: [mul.Tensor], precise_scalars: true}
    neg: {types: Numeric}
