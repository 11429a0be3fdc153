# Scatters that combine the values which meet in one place.
own:
  - index_add
  - index_reduce
shared:
  - scatter_add
  - scatter.reduce
  - scatter.value_reduce
  - scatter_reduce.two
complex: [index_add, scatter_add, scatter.reduce, scatter.value_reduce, scatter_reduce.two]
