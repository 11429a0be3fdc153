# Embeddings' gradients, and bags of embeddings. PyTorch composes the lookup from index_select.
own:
  - embedding_dense_backward
  - embedding_renorm_
  - _embedding_bag
  - _embedding_bag_forward_only
  - _embedding_bag_backward
  - _embedding_bag_dense_backward
  - _embedding_bag_per_sample_weights_backward
