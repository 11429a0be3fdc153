# Counts of values in bins, composed from searching and accumulation.
own:
  - bincount
  - histc
  - histc.out
shared:
  - histogram.bin_ct
  - histogram.bin_ct_out
  - histogram.bins_tensor
  - histogram.bins_tensor_out
  - _histogramdd_bin_edges
  - _histogramdd_from_bin_cts
  - _histogramdd_from_bin_tensors
