# The tests of PyTorch that fail on Hekla, by kind. A pattern stands for a test with all of its
# parameters, in every file unless the kind names one.

exact wording:
  reason: Hekla raises or warns where the test expects it, in other words.
  tests:
    - test_(addmm|mm)_errors
    - test_(arange|fftfreq_out|nonzero_static|mode_wrong_dtype|sparse_matmul)
    - test_boolean_assignment_value_mismatch
    - test_embedding_bag_dimension_errors
    - test_empty_errors
    - test_gradcheck_mm_SparseBS[CR]
    - test_invalid_conv2d
    - test_layer_norm_breaking
    - test_linear_errors
    - test_mm_empty_inputs_mixed_dtype_errors

knows only the CPU and CUDA:
  reason: The test branches on the device's name, or has texts, classes or kernels for those two alone.
  tests:
    - test_(basic|grad|grad_grad|vmap|vmap_grad)_sum
    - test_no_grad_(inside|outside)_grad
    - test_autograd_multiple_dispatch_registrations
    - test_fmod_remainder_by_zero_integral
    - test_functional_rng_wrappers
    - test_get_supported_dtypes
    - test_grad_(scaler_deprecated_warning|scaling_state_dict)
    - test_large_bmm(_mm)?_backward
    - test_linalg_lstsq_input_checks
    - test_print_(Sparse...|coalesced|uncoalesced)
    - test_randperm
    - test_stable_sort_against_numpy
    - test_tensor_storage_type
    - test_transformerencoderlayer_float\d+

CUDA's own kernels:
  reason: >-
    The test calls cuDNN or a real CUDA device, reads the random numbers of CUDA's attention, or
    checks which of those kernels is chosen and what they warn of.
  tests:
    - test_(cudnn_attention|Conv1d_pad1size1_cuda|invalid_shapes_grid_sampler)
    - test_(flash|fused|mem_efficient)_attention(_attn_mask)?_vs_math_ref_grads
    - test_fused_backwards_throws_determinism_warning
    - test_(fused_sdp_choice_type|sdp_choice_with_determinism)

late errors:
  reason: Bad data raises at the next wait, and the test expects it at the call. It spares CUDA.
  tests:
    - test_(advancedindex|trivial_fancy_out_of_bounds|one_hot)
    - test_embedding_bag_out_of_bounds_idx
    - test_masked_scatter_(u?int|b?float|complex|bool)\d*

limits that Hekla lacks:
  reason: The test expects a refusal or a warning for a call that Hekla computes.
  tests:
    - test_bucketization
    - test_fft_half_and_bfloat16_errors
    - test_nondeterministic_alert_MaxUnpool\dd

unspecified order:
  reason: >-
    The test counts on LAPACK's order of eigenvalues, or on where a sort leaves NaN, which PyTorch
    does not promise.
  tests: [test_eig_numpy, test_eigvals_numpy, test_unique_dim]

quantised dtypes:
  reason: Hekla has no qint8 tensors, which PyTorch has deprecated.
  tests: [test_flatten, test_ravel]

rounding:
  reason: The test allows less than the rounding of float32, or of its sums in another order.
  tests:
    - test_conv3d_vs_scipy_mode_same
    - test_exp1
    - test_layer_norm_reduce_ragged_idx_1
    - test_sdpa_bfloat16
    - test_upsample_(nearest|bilinear)2d

Metal:
  file: test_mps
  reason: The test compiles Metal, or reads the offset that mps's generator happens to have.
  tests: [test_metal, test_default_generator]

limits and habits of mps:
  file: test_mps
  reason: The test expects mps to refuse a call, or to differ from the CPU, which Hekla follows.
  tests:
    - test_linear_large
    - test_(conv_high_channel_size|conv_raises_error|double_error|ifft|isin_asserts)
    - test_(error_on_not_implemented|warn_on_not_implemented_with_fallback)
    - test_(bincount_reduction|index_put_deterministic|index_select_scalar|normal)
    - test_sdpa_mask_fp16_L6_S17_NH23_HS121

refused by later versions:
  file: test_mps
  reason: PyTorch itself raises for these arguments from 2.11 on, for the CPU too.
  tests: [test_batch_norm, test_min_max_bool]
