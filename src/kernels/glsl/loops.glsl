// An unrolled loop over a constant count.

#define FOR(name, count) [[unroll]] for (int name = 0; name < (count); ++name)
