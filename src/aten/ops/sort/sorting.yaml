# Sorting and order statistics.
own:
  - sort.stable
  - topk
  - kthvalue.values
  - median
  - median.dim_values
  - nanmedian
  - nanmedian.dim_values
  - mode
  - mode.values
