# Products of 8-bit floats with scales. They check their own dtypes.
any_dtype: true
own:
  - [_scaled_mm, _scaled_mm.out, _scaled_mm_v2, _scaled_mm_v2.out]
  - _scaled_grouped_mm
