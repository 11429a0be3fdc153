// Sums for a table of `parameters.nowhere` places, which a workgroup keeps in shared memory and
// adds to the table once. Each place has 2^copy_bits cells, so that few threads meet in one.

shared uint low_words[LOCAL_CELLS];
#if SIZE(ELEMENT) == 8
shared uint high_words[LOCAL_CELLS];
#endif

void clear_local_sums() {
  for (uint cell = gl_LocalInvocationIndex; cell < LOCAL_CELLS; cell += WORKGROUP_SIZE) {
    low_words[cell] = 0;
#if SIZE(ELEMENT) == 8
    high_words[cell] = 0;
#endif
  }
  barrier();
}

uint cell_of(Index place, uint copy) {
  return uint(place) << parameters.copy_bits | copy & (1u << parameters.copy_bits) - 1;
}

// Only 32-bit integers have atomics in every device's shared memory.
void add_locally(Index place, Value value) {
  const uint cell = cell_of(place, gl_LocalInvocationIndex);
#if IS_FLOAT(ELEMENT)
  uint found = low_words[cell];
  uint held;
  do {
    held = found;
    found = atomicCompSwap(low_words[cell], held, floatBitsToUint(uintBitsToFloat(held) + value));
  } while (found != held);
#elif SIZE(ELEMENT) == 8
  const uvec2 words = unpack32(uint64_t(value));
  const uint high = words.y + uint(atomicAdd(low_words[cell], words.x) > ~words.x);
  if (high != 0) atomicAdd(high_words[cell], high);
#else
  atomicAdd(low_words[cell], uint(value));
#endif
}

Value local_sum(uint cell) {
#if IS_FLOAT(ELEMENT)
  return uintBitsToFloat(low_words[cell]);
#elif SIZE(ELEMENT) == 8
  return Value(pack64(uvec2(low_words[cell], high_words[cell])));
#else
  return Value(low_words[cell]);
#endif
}

// A place that nothing reached may belong to another tensor, and is left alone.
void flush_local_sums(uint64_t table) {
  barrier();
  for (Index place = Index(gl_LocalInvocationIndex); place < parameters.nowhere;
       place += WORKGROUP_SIZE) {
    Value sum = 0;
    for (uint copy = 0; copy < 1u << parameters.copy_bits; ++copy) {
      sum += local_sum(cell_of(place, copy + gl_LocalInvocationIndex));
    }
    if (is_nonzero(sum)) update(table + uint64_t(place) * WORD_BYTES, sum);
  }
}
