# The negative log-likelihood loss, which cross-entropy is composed from.
own:
  - nll_loss_forward
  - nll_loss_backward
  - nll_loss2d_forward
  - nll_loss2d_forward.output
  - nll_loss2d_backward
  - nll_loss2d_backward.grad_input
