# Every convolution, plain or transposed, reaches an outside device through these two.
own: [convolution_overrideable, convolution_backward_overrideable]
