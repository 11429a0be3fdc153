# Searches in sorted rows.
own:
  - searchsorted.Tensor
  - searchsorted.Tensor_out
  - searchsorted.Scalar
  - searchsorted.Scalar_out
  - bucketize.Tensor
  - bucketize.Tensor_out
  - bucketize.Scalar
