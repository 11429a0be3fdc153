# torch.hash_tensor, whose result is uint64.
any_dtype: true
own: [hash_tensor]
