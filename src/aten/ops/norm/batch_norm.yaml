# Batch normalisation, which instance normalisation is composed from.
own:
  - native_batch_norm
  - native_batch_norm.out
  - native_batch_norm_backward
  - _native_batch_norm_legit
  - _native_batch_norm_legit.no_stats
  - _native_batch_norm_legit.out
  - _native_batch_norm_legit.no_stats_out
  - _batch_norm_with_update
  - _batch_norm_with_update.out
  - batch_norm_backward
