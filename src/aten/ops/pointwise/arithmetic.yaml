# Arithmetic, rounding, and functions of a number's bits.
includes:
  - ATen/native/BinaryOps.h
  - ATen/native/Lerp.h
  - ATen/native/PointwiseOps.h
  - ATen/native/UnaryOps.h
own: [add.Tensor, sub.Tensor]
shared: [rsub.Tensor, round.decimals, nan_to_num.out, complex.out, polar.out]
complex: [add.Tensor, sub.Tensor, rsub.Tensor, nan_to_num.out, complex.out, polar.out, div.Tensor_mode]
maps:
  kernels/elementwise/functions/arithmetic.glsl:
    mul: {ops: [mul.Tensor], precise_scalars: true, complex: true}
    neg: {types: Numeric, complex: true}
    abs: {ops: [abs.out], types: Numeric, complex: true}
    sign:
    sgn: {complex: true}
    addcmul: {types: Numeric, precise_scalars: true, complex: true}
    lerp_scalar:
      {function: lerp, ops: [lerp.Scalar], stub: lerp_kernel_scalar_weight, types: Floating, complex: true}
    lerp: {ops: [lerp.Tensor], stub: lerp_kernel_tensor_weight, types: Floating, complex: true}
    floor: {types: Floating}
    ceil: {types: Floating}
    trunc: {types: Floating}
    round: {types: Floating}
    frac: {types: Floating}
  kernels/elementwise/functions/identity.glsl:
    conj_physical: {ops: [conj_physical.out], complex: true}
  kernels/elementwise/functions/division.glsl:
    types: Numeric
    div: {ops: [div.Tensor], stub: div_true_stub, types: Floating, precise_scalars: true, complex: true}
    div_trunc: {ops: [div.Tensor_mode], precise_scalars: true}
    div_floor: {ops: [floor_divide, floor_divide_.Tensor, floor_divide.out], precise_scalars: true}
    remainder: {ops: [remainder.Tensor, remainder.Scalar_Tensor]}
    fmod: {ops: [fmod.Tensor]}
    reciprocal: {types: Floating, complex: true}
    addcdiv: {types: Floating, precise_scalars: true, complex: true}
    gcd: {types: Integer}
    lcm: {types: Integer}
  kernels/elementwise/functions/bits.glsl:
    types: Floating
    signbit: {types: Numeric}
    copysign: {ops: [copysign.Tensor]}
    angle: {ops: [angle, angle.out], complex: true, since: {"2.16": angle_of_sign}}
    nextafter:
    frexp: {ops: [frexp.Tensor_out]}
    ldexp: {ops: [], types: Floating, in_output_dtype: true}
    bitwise_not: {types: Integral}
    bitwise_and: {ops: [bitwise_and.Tensor], types: Integral}
    bitwise_or: {ops: [bitwise_or.Tensor], types: Integral}
    bitwise_xor: {ops: [bitwise_xor.Tensor], types: Integral}
    lshift:
      ops: [bitwise_left_shift.Tensor, __lshift__.Scalar, __lshift__.Tensor, __ilshift__.Scalar, __ilshift__.Tensor]
      types: Integer
    rshift:
      ops: [bitwise_right_shift.Tensor, __rshift__.Scalar, __rshift__.Tensor, __irshift__.Scalar, __irshift__.Tensor]
      types: Integer
