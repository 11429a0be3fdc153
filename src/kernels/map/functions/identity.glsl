// Copies, casts and fills.

Value map_identity(Value value) { return value; }
