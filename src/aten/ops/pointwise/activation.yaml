# Activations and their gradients. ReLU and hardtanh are clamps, in comparison.yaml.
includes: [ATen/native/Activation.h, ATen/native/BinaryOps.h, ATen/native/UnaryOps.h]
own:
  - gelu
  - gelu_backward
  - glu
  - glu_backward
  - glu_backward.grad_input
  - log_sigmoid_forward
  - log_sigmoid_forward.output
  - log_sigmoid_backward
  - log_sigmoid_backward.grad_input
shared: [hardtanh, hardtanh_, hardtanh.out, glu_backward_jvp]
maps:
  kernels/elementwise/functions/activation.glsl:
    types: Floating
    threshold: {ops: [threshold, threshold_backward], types: Numeric}
    sigmoid: {complex: true}
    sigmoid_backward: {complex: true}
    tanh_backward: {complex: true}
    logit_backward:
    silu: {complex: true}
    silu_backward:
    mish:
    mish_backward:
    softplus:
    softplus_backward:
    elu:
    elu_backward:
    leaky_relu:
    leaky_relu_backward:
    prelu: {function: leaky_relu, ops: [_prelu_kernel]}
    prelu_backward: {ops: [_prelu_kernel_backward]}
    hardtanh_backward: {ops: [hardtanh_backward, hardtanh_backward.grad_input]}
    hardsigmoid:
    hardsigmoid_backward:
    hardswish: {ops: [hardswish, hardswish_, hardswish.out]}
    hardswish_backward:
    hardshrink: {rounded_scalars: true}
    softshrink:
    shrink_backward: {ops: [hardshrink_backward, softshrink_backward], rounded_scalars: true}
    glu_jvp:
