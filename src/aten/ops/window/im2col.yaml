# Cutting a picture into patches, and putting patches or pooled values back.
own:
  - im2col
  - im2col.out
  - col2im
  - col2im.out
  - unfold_backward
  - max_unpool2d
  - max_unpool2d.out
  - max_unpool3d
  - max_unpool3d.out
  - channel_shuffle
complex: [im2col, im2col.out, col2im, col2im.out, unfold_backward, channel_shuffle]
