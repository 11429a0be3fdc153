// Applies the function map_<FUNCTION>, from the file FUNCTIONS, to the rows of a table.
//
// The arguments are the first LISTS columns, then with HAS_SHARED one number that all rows read from
// memory, then with HAS_SCALAR the row's scalar. The result goes to the column after the arguments
// or, where there is none, to the first.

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
  FOR_EACH_PACKET(position) {
    uvec4 words[LISTS];
    [[unroll]] for (int list = 0; list < LISTS; ++list) words[list] = load_packet(list, position);
    uvec4 results = uvec4(0);
    [[unroll]] for (int lane = 0; lane < LANES; ++lane) {
      const Value result = Value(PASTE(map_, FUNCTION)(LANE(COMMON, words[0], lane)
#if LISTS > 1
          , LANE(COMMON, words[1], lane)
#endif
#if LISTS > 2
          , LANE(COMMON, words[2], lane)
#endif
#if HAS_SHARED
          , shared_value
#endif
#if HAS_SCALAR
          , row_scalar()
#endif
      ));
      SET_LANE(COMMON, results, lane, result);
    }
    store_packet(COLUMNS > LISTS ? LISTS : 0, position, results);
  }
}
