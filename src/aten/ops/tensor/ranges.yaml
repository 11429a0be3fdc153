# Ranges, identity matrices and triangles: tensors whose elements depend on their position.
own:
  - arange.start_out
  - range.out
  - linspace.out
  - logspace.out
  - eye.out
  - eye.m_out
  - tril
  - triu
  - tril_indices
  - triu_indices
complex: [linspace.out, logspace.out, eye.out, eye.m_out, tril, triu]
