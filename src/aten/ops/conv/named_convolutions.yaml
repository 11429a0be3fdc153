# The convolutions that PyTorch chooses among on other devices. A traced program may name them.
own:
  - [_slow_conv2d_forward, _slow_conv2d_forward.output]
  - [_slow_conv2d_backward.output_mask, _slow_conv2d_backward.grad_input]
  - [slow_conv3d_forward, slow_conv3d_forward.output]
  - [slow_conv_dilated2d, slow_conv_dilated3d]
  - [slow_conv_transpose2d, slow_conv_transpose3d, slow_conv_transpose3d.out]
