# Comparisons, logic, and choices between values.
includes: [ATen/native/BinaryOps.h, ATen/native/TensorCompare.h, ATen/native/UnaryOps.h]
own: [masked_fill_.Scalar, masked_fill_.Tensor, _assert_async, _assert_async.msg]
shared: [isnan, isin.Tensor_Tensor, isin.Tensor_Scalar, isin.Scalar_Tensor]
complex: [isnan, masked_fill_.Scalar, masked_fill_.Tensor]
maps:
  kernels/elementwise/functions/comparison.glsl:
    eq: {ops: [eq.Tensor, eq.Scalar], complex: true}
    ne: {ops: [ne.Tensor, ne.Scalar], complex: true}
    lt: {ops: [lt.Tensor, lt.Scalar]}
    le: {ops: [le.Tensor, le.Scalar]}
    gt: {ops: [gt.Tensor, gt.Scalar]}
    ge: {ops: [ge.Tensor, ge.Scalar]}
    logical_not: {ops: [logical_not.out], complex: true}
    logical_and: {ops: [logical_and.out], complex: true}
    logical_or: {ops: [logical_or.out], complex: true}
    logical_xor: {ops: [logical_xor.out], complex: true}
    maximum:
    minimum:
    fmax:
    fmin:
    clamp: {ops: [clamp.Tensor, clamp_min.Tensor, clamp_max.Tensor], types: Numeric}
    clamp_scalar: {function: clamp, ops: [clamp], types: Numeric}
    clamp_min_scalar: {function: maximum, ops: [clamp_min, relu, relu_], types: Numeric}
    clamp_max_scalar: {function: minimum, ops: [clamp_max], types: Numeric}
    where: {ops: [where.self, where.self_out], stub: where_kernel, in_output_dtype: true, complex: true}
    heaviside:
  kernels/elementwise/functions/bits.glsl:
    types: Floating
    isposinf:
    isneginf:
