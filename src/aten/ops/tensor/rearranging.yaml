# Operators that only put elements in other places, for every dtype.
any_dtype: true
own: [cat, flip, narrow_copy.out]
shared: [roll]
