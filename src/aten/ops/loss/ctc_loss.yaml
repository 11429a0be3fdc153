# The connectionist temporal classification loss. The lengths may be on the CPU.
any_dtype: true
own: [_ctc_loss, _ctc_loss_backward]
shared: [_ctc_loss.Tensor, _ctc_loss_backward.Tensor]
