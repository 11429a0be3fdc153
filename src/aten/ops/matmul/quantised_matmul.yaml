# Products with integer weights. They check their own dtypes.
any_dtype: true
own:
  - [_int_mm, _int_mm.out]
  - _weight_int8pack_mm
  - [_convert_weight_to_int4pack, _weight_int4pack_mm]
