// Applies the function map_<FUNCTION>, from the file FUNCTIONS, to the rows of a table.
//
// The arguments are the first LISTS columns, then with HAS_SHARED one number that all rows read
// from memory, then with HAS_SCALAR the row's scalar. The result goes to the column after the
// arguments or, where there is none, to the first.

struct Settings {
  uint64_t shared_address;
};
#include "kernels/foreach/table.glsl"

#define OUTPUTS 1
#include FUNCTIONS

void main() {
  find_chunk();
#if HAS_SHARED
  const Value shared_value = Value(LOAD(SHARED_TYPE, parameters.settings.shared_address, 0));
#endif
  FOR_EACH_VECTOR(position) {
    uvec4 words[LISTS];
    [[unroll]] for (int list = 0; list < LISTS; ++list)
      words[list] = load_vector(list, position);
    uvec4 results = uvec4(0);
    [[unroll]] for (int component = 0; component < VECTOR_WIDTH; ++component) {
      const Value result = Value(PASTE(map_, FUNCTION)(COMPONENT(COMMON, words[0], component)
#if LISTS > 1
                                                           ,
                                                       COMPONENT(COMMON, words[1], component)
#endif
#if LISTS > 2
                                                           ,
                                                       COMPONENT(COMMON, words[2], component)
#endif
#if HAS_SHARED
                                                           ,
                                                       shared_value
#endif
#if HAS_SCALAR
                                                       ,
                                                       row_scalar()
#endif
                                                           ));
      SET_COMPONENT(COMMON, results, component, result);
    }
    store_vector(COLUMNS > LISTS ? LISTS : 0, position, results);
  }
}
