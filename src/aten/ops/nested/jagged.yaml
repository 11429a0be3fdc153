# Moves the rows of a jagged nested tensor to and from a padded batch.
any_dtype: true
own: [_jagged_to_padded_dense_forward, _padded_dense_to_jagged_forward]
