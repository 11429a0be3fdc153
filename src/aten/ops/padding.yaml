# Reflection and replication padding. PyTorch composes constant and circular padding from copies.
own:
  - reflection_pad1d
  - reflection_pad1d_backward
  - reflection_pad2d
  - reflection_pad2d.out
  - reflection_pad2d_backward
  - reflection_pad2d_backward.grad_input
  - reflection_pad3d
  - reflection_pad3d_backward
  - replication_pad1d
  - replication_pad1d_backward
  - replication_pad2d
  - replication_pad2d_backward
  - replication_pad2d_backward.grad_input
  - replication_pad3d
  - replication_pad3d_backward
  - replication_pad3d_backward.grad_input
