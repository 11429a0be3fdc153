# Sampling pictures and volumes at the points of a grid.
own:
  - grid_sampler_2d
  - grid_sampler_2d_backward
  - grid_sampler_3d
  - grid_sampler_3d_backward
