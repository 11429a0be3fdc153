// Copies, casts and fills.

Value map_identity(Value value) { return value; }
Value map_replace(Value old, Value value) { return value; }
Value map_zero(Value old) { return 0; }
