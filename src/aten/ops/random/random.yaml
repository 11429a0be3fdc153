# Random fills and dropout.
shared:
  - uniform_
  - normal_
  - normal.Tensor_float
  - normal.Tensor_float_out
  - normal.float_Tensor
  - normal.float_Tensor_out
  - normal.Tensor_Tensor
  - normal.Tensor_Tensor_out
  - log_normal_
  - exponential_
  - geometric_
  - cauchy_
  - bernoulli_.float
  - bernoulli_.Tensor
  - bernoulli.out
  - random_
  - random_.to
  - random_.from
complex: [uniform_, normal_]
own:
  - native_dropout
  - native_dropout_backward
  - rrelu_with_noise
  - rrelu_with_noise_
  - rrelu_with_noise.out
