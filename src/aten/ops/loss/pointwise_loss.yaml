# Losses that compare element by element. PyTorch composes L1, KL divergence and the rest.
includes: [ATen/native/BinaryOps.h, ATen/native/PointwiseOps.h]
own:
  - binary_cross_entropy
  - binary_cross_entropy.out
  - binary_cross_entropy_backward
  - binary_cross_entropy_backward.grad_input
maps:
  kernels/elementwise/functions/loss.glsl:
    types: Floating
    mse: {ops: [mse_loss]}
    mse_backward: {ops: [mse_loss_backward, mse_loss_backward.grad_input]}
    smooth_l1: {ops: [smooth_l1_loss]}
    smooth_l1_backward: {ops: [smooth_l1_loss_backward.grad_input]}
    huber: {ops: [huber_loss, huber_loss.out]}
    huber_backward: {ops: [huber_loss_backward.out]}
