# The steps of batch normalisation, between which SyncBatchNorm exchanges statistics.
own:
  - batch_norm_stats
  - batch_norm_update_stats
  - [batch_norm_gather_stats, batch_norm_gather_stats_with_counts]
  - batch_norm_elemt
  - batch_norm_backward_reduce
  - batch_norm_backward_elemt
