# Operators on lists of tensors. PyTorch loops over the tensors for those that are not listed, and
# for lists that one kernel cannot take.
any_dtype: true
own: [_foreach_norm.Scalar]
list_maps:
  kernels/elementwise/functions/arithmetic.glsl:
    _foreach_add.List: add
    _foreach_add.Tensor: add
    _foreach_add.Scalar: sum
    _foreach_add.ScalarList: sum
    _foreach_sub.List: sub
    _foreach_sub.Scalar: difference
    _foreach_sub.ScalarList: difference
    _foreach_mul.List: mul
    _foreach_mul.Tensor: mul
    _foreach_mul.Scalar: mul
    _foreach_mul.ScalarList: mul
    _foreach_addcmul.Scalar: addcmul
    _foreach_addcmul.ScalarList: addcmul
    _foreach_lerp.List: lerp
    _foreach_lerp.Scalar: lerp
    _foreach_lerp.ScalarList: lerp
    _foreach_neg: neg
    _foreach_abs: abs
    _foreach_sign: sign
  kernels/elementwise/functions/division.glsl:
    _foreach_div.List: div
    _foreach_div.Tensor: div
    _foreach_div.Scalar: div
    _foreach_div.ScalarList: div
    _foreach_addcdiv.Scalar: addcdiv
    _foreach_addcdiv.ScalarList: addcdiv
    _foreach_reciprocal: reciprocal
  kernels/elementwise/functions/exponential.glsl:
    _foreach_sqrt: sqrt
    _foreach_rsqrt: rsqrt
    _foreach_pow.List: pow
    _foreach_pow.Scalar: pow
  kernels/elementwise/functions/comparison.glsl:
    _foreach_maximum.List: maximum
    _foreach_maximum.Scalar: maximum
    _foreach_minimum.List: minimum
    _foreach_minimum.Scalar: minimum
    _foreach_clamp_min.Scalar: maximum
    _foreach_clamp_max.Scalar: minimum
  kernels/elementwise/functions/identity.glsl:
    _foreach_copy_: replace
    _foreach_zero_: zero
