# Softmax and its gradient, along any dimension.
own:
  - _softmax
  - _log_softmax
  - _safe_softmax
  - _masked_softmax
  - _masked_softmax_backward
  - _softmax_backward_data
  - _log_softmax_backward_data
