# Reductions of consecutive runs, composed from searching and accumulation.
shared: [segment_reduce, _segment_reduce_backward]
