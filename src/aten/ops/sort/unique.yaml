# Distinct values, composed from sorting and scanning.
own:
  - _unique
  - _unique2
  - unique_consecutive
  - unique_dim
  - unique_dim_consecutive
