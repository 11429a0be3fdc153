# Max pooling with windows at random places, composed from plain pooling and gathers.
own:
  - fractional_max_pool2d
  - fractional_max_pool2d_backward
  - fractional_max_pool3d
  - fractional_max_pool3d_backward
  - fractional_max_pool3d_backward.grad_input
