# The samplers behind torch.distributions that take tensors of parameters, and their gradients.
own: [_standard_gamma, _standard_gamma_grad, _sample_dirichlet, _dirichlet_grad, poisson, binomial]
