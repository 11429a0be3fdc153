# Powers, exponentials, logarithms, trigonometry and the error function.
includes: [ATen/native/BinaryOps.h, ATen/native/Pow.h, ATen/native/UnaryOps.h]
shared: [pow.Tensor_Scalar]
own: [pow.Scalar]
complex: [pow.Tensor_Scalar, pow.Scalar]
maps:
  kernels/elementwise/functions/exponential.glsl:
    types: Floating
    pow: {ops: [pow.Tensor_Tensor], stub: pow_tensor_tensor_stub, types: Numeric, complex: true}
    sqrt: {complex: true}
    rsqrt: {complex: true}
    hypot:
    exp: {complex: true}
    exp2: {complex: true}
    expm1: {complex: true}
    log: {complex: true}
    log2: {complex: true}
    log10: {complex: true}
    log1p: {complex: true}
    logaddexp: {complex: true}
    logaddexp2:
    xlogy: {ops: [xlogy.Tensor]}
    xlog1py: {ops: [special_xlog1py]}
    special_entr: {function: entr}
    logit: {ops: [logit, logit_, logit.out], rounded_scalars: true}
    sinh: {complex: true}
    cosh: {complex: true}
    tanh: {complex: true}
    asinh: {complex: true}
    acosh: {complex: true}
    atanh: {complex: true}
  kernels/elementwise/functions/trigonometric.glsl:
    types: Floating
    sin: {complex: true}
    cos: {complex: true}
    tan: {complex: true}
    asin: {complex: true}
    acos: {complex: true}
    atan: {complex: true}
    atan2:
    sinc: {complex: true}
  kernels/elementwise/functions/gaussian.glsl:
    types: Floating
    erf:
    erfc:
    erfinv:
    special_erfcx: {function: erfcx}
    special_ndtri: {function: ndtri}
    special_log_ndtr: {function: log_ndtr}
