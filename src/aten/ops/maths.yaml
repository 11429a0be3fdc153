# Powers, exponentials, logarithms, trigonometry and the error function.
includes: [ATen/native/BinaryOps.h, ATen/native/Pow.h, ATen/native/UnaryOps.h]
shared: [pow.Tensor_Scalar]
own: [pow.Scalar]
maps:
  kernels/map/functions/exponential.glsl:
    types: Floating
    pow: {ops: [pow.Tensor_Tensor], stub: pow_tensor_tensor_stub, types: Numeric}
    sqrt:
    rsqrt:
    hypot:
    exp:
    exp2:
    expm1:
    log:
    log2:
    log10:
    log1p:
    logaddexp:
    logaddexp2:
    xlogy: {ops: [xlogy.Tensor]}
    xlog1py: {ops: [special_xlog1py]}
    special_entr: {function: entr}
    logit: {ops: [logit, logit_, logit.out], rounded_scalars: true}
    sinh:
    cosh:
    tanh:
    asinh:
    acosh:
    atanh:
  kernels/map/functions/trigonometric.glsl:
    types: Floating
    sin:
    cos:
    tan:
    asin:
    acos:
    atan:
    atan2:
    sinc:
  kernels/map/functions/gaussian.glsl:
    types: Floating
    erf:
    erfc:
    erfinv:
    special_erfcx: {function: erfcx}
    special_ndtri: {function: ndtri}
    special_log_ndtr: {function: log_ndtr}
