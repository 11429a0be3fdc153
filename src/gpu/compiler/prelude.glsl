// Stands ahead of every kernel: the extensions and the workgroup size.
//
// sources.cpp defines WORKGROUP_SIZE, SUBGROUP_SIZE and the device's features. Workgroups have
// one dimension. Doubles work even without HAS_FLOAT64, through float64/. Arithmetic is never
// regrouped, so no kernel needs `precise`.

#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require
#if HAS_FLOAT32_ATOMIC_ADD
#extension GL_EXT_shader_atomic_float : require
#endif
#if HAS_INT64_ATOMICS
#extension GL_EXT_shader_atomic_int64 : require
#endif

// lavapipe takes a subgroup's barrier for the workgroup's, so subgroups that pass different numbers
// of them fall out of step. Its lanes are those of one vector, and need none.
#if IS_SOFTWARE
#define subgroupBarrier subgroupMemoryBarrierShared
#endif

// With more than eight lanes, lavapipe's compiler overruns its stack on pack64.
#if IS_SOFTWARE && SUBGROUP_SIZE > 8
uint64_t pack64_by_shift(uvec2 words) { return uint64_t(words.y) << 32 | words.x; }
#define pack64 pack64_by_shift
#endif

// Defines NAME for the vectors of one TYPE, from the scalar function of that name.
#define FOR_VECTORS(NAME, TYPE)                                      \
  TYPE##2 NAME(TYPE##2 x) { return TYPE##2(NAME(x.x), NAME(x.y)); }  \
  TYPE##3 NAME(TYPE##3 x) { return TYPE##3(NAME(x.xy), NAME(x.z)); } \
  TYPE##4 NAME(TYPE##4 x) { return TYPE##4(NAME(x.xy), NAME(x.zw)); }

// On vectors wider than the processor's, lavapipe rounds ties towards zero, and neither rounds nor
// truncates doubles above 2^24. Its floor and ceil are right. These hide the built-in functions.
#if IS_SOFTWARE && HAS_FLOAT64
double trunc(double x) { return x < 0 ? ceil(x) : floor(x); }
double roundEven(double x) {
  const double whole = trunc(x);
  const double rest = abs(x - whole);
  const bool is_odd = floor(whole * 0.5) != whole * 0.5;
  return rest > 0.5 || rest == 0.5 && is_odd ? whole + sign(x) : whole;
}
double round(double x) { return roundEven(x); }
FOR_VECTORS(trunc, dvec)
FOR_VECTORS(roundEven, dvec)
FOR_VECTORS(round, dvec)
#endif
// Sixteen floats may be too wide as well. glslang lets only a macro hide their function.
#if IS_SOFTWARE && SUBGROUP_SIZE > 8
float round_ties(float x) { return abs(x - trunc(x)) == 0.5 ? 2 * roundEven(x / 2) : roundEven(x); }
double round_ties(double x) { return roundEven(x); }
FOR_VECTORS(round_ties, vec)
FOR_VECTORS(round_ties, dvec)
#define roundEven round_ties
#endif
#undef FOR_VECTORS

layout(local_size_x = WORKGROUP_SIZE) in;

// gpu/compiler/entry_point.glsl calls the kernel's main.
#define main kernel_main
