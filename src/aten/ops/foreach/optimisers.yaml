# The steps behind `fused=True` in torch.optim, and GradScaler's two operators. None waits for the
# device.
any_dtype: true
own:
  - _fused_sgd_
  - _fused_sgd_.tensor_lr
  - _fused_adam_
  - _fused_adam_.tensor_lr
  - _fused_adamw_
  - _fused_adamw_.tensor_lr
  - _fused_adagrad_
  - _fused_adagrad_.tensor_lr
  - _amp_foreach_non_finite_check_and_unscale_
  - _amp_update_scale_
