// The intersection over union of two rotated boxes, as a function of the elementwise engine. A box
// is its centre, its sides, and its angle in degrees, anticlockwise in a picture whose y points
// down.

#include "kernels/elementwise/functions/floating.glsl"
// After the file that defines `Float`.
#include "kernels/glsl/maths_trigonometric.glsl"

#if IS_DOUBLE
#define Point dvec2
#else
#define Point vec2
#endif

Point direction_of(Value degrees) {
  const Value half_turns = precise_divide(degrees, Value(180));
  return Point(sine_of_half_turns(half_turns, 1), -sine_of_half_turns(half_turns, 0));
}

Point across(Point direction) { return Point(-direction.y, direction.x); }

// The integral of y dx along an edge, with each of its points moved to the nearest one within
// `reach` of the axes. Around a polygon, these add up to the area that it has in that rectangle.
Value clamped_integral(Point start, Point end, Point reach) {
  const Point step = end - start;
  const Value low = step.y == 0 ? 0 : clamp((-reach.y - start.y) / step.y, 0, 1);
  const Value high = step.y == 0 ? 0 : clamp((reach.y - start.y) / step.y, 0, 1);
  const Value left = step.x == 0 ? 0 : clamp((-reach.x - start.x) / step.x, 0, 1);
  const Value right = step.x == 0 ? 0 : clamp((reach.x - start.x) / step.x, 0, 1);
  // Between these shares of the edge, the moved point runs in a straight line.
  const Value first = min(left, right);
  const Value last = max(left, right);
  const Value shares[4] = {first, clamp(min(low, high), first, last),
                           clamp(max(low, high), first, last), last};
  Value total = 0;
  for (int piece = 0; piece < 3; ++piece) {
    const Point from = clamp(start + shares[piece] * step, -reach, reach);
    const Point to = clamp(start + shares[piece + 1] * step, -reach, reach);
    total += 0.5 * (from.y + to.y) * (to.x - from.x);
  }
  return total;
}

Value map_rotated_overlap(Value x, Value y, Value width, Value height, Value angle, Value other_x,
                          Value other_y, Value other_width, Value other_height, Value other_angle) {
  const Value area = width * height;
  const Value other_area = other_width * other_height;
  if (min(area, other_area) < 1e-14) return 0;

  // The other box, in this one's frame.
  const Point axis = direction_of(angle);
  const Point offset = Point(other_x - x, other_y - y);
  const Point centre = Point(dot(offset, axis), dot(offset, across(axis)));
  const Point other_axis = direction_of(other_angle - angle);
  const Point along = 0.5 * other_width * other_axis;
  const Point up = 0.5 * other_height * across(other_axis);
  const Point corners[4] = {centre + along + up, centre - along + up, centre - along - up,
                            centre + along - up};

  const Point reach = 0.5 * abs(Point(width, height));
  Value integral = 0;
  for (int edge = 0; edge < 4; ++edge) {
    integral += clamped_integral(corners[edge], corners[(edge + 1) % 4], reach);
  }
  const bool is_apart = any(greaterThanEqual(abs(centre), reach + abs(along) + abs(up)));
  const Value common_area = is_apart ? 0 : min(abs(integral), min(area, other_area));
  return precise_divide(common_area, area + other_area - common_area);
}
