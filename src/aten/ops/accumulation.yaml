# Scatters that combine the values which meet in one place, and the gradient of an embedding.
own:
  - index_add
  - index_reduce
  - embedding_dense_backward
  - embedding_renorm_
shared:
  - scatter_add
  - scatter.reduce
  - scatter.value_reduce
  - scatter_reduce.two
