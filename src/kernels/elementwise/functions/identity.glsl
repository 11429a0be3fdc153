// Copies, casts and fills.

Value map_identity(Value value) { return value; }
Value map_replace(Value old, Value value) { return value; }
Value map_zero(Value old) { return 0; }
Value map_conj_physical(Value value) { return value; }

#if OUTPUTS == 2
void map_pair(Value first, Value second, out Value results[OUTPUTS]) {
  results[0] = first;
  results[1] = second;
}
#endif
