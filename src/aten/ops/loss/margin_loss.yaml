# Hinge losses over classes.
own:
  - multi_margin_loss
  - multi_margin_loss.out
  - multi_margin_loss_backward
  - multi_margin_loss_backward.grad_input
  - multilabel_margin_loss_forward
  - multilabel_margin_loss_forward.output
  - multilabel_margin_loss_backward
  - multilabel_margin_loss_backward.grad_input
