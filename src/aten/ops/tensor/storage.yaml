# Making, viewing and resizing tensors. Nothing here looks at the elements.
any_dtype: true
shared:
  - as_strided
  - view
  - _reshape_alias
  - unfold
  - view_as_real
  - view_as_complex
  - set_.source_Storage
  - set_.source_Tensor
  - is_set_to
  - dequantize.self
own:
  - empty.memory_format
  - empty_strided
  - _efficientzerotensor
  - resize_
  - set_
  - set_.source_Storage_storage_offset
  - record_stream
