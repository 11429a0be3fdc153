# Running totals and extremes, and the listing of nonzero elements.
own:
  - cumsum
  - cumprod
  - _logcumsumexp
  - _logcumsumexp.out
  - _cummin_helper
  - _cummax_helper
  - nonzero
  - nonzero.out
  - nonzero_static
  - nonzero_static.out
complex:
  - cumsum
  - cumprod
  - _logcumsumexp
  - _logcumsumexp.out
  - nonzero
  - nonzero.out
  - nonzero_static
  - nonzero_static.out
