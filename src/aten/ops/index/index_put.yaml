# Assignment through advanced indices, for every dtype.
any_dtype: true
own: [_index_put_impl_]
