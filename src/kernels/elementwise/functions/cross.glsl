// A function of the elementwise engine: the cross product of two vectors, each given as three
// operands.

void map_cross(Value left_x, Value left_y, Value left_z, Value right_x, Value right_y,
               Value right_z, out Value results[OUTPUTS]) {
  results[0] = left_y * right_z - left_z * right_y;
  results[1] = left_z * right_x - left_x * right_z;
  results[2] = left_x * right_y - left_y * right_x;
}
