// Finds and loads the elements of the factor SIDE.

// A line past the end repeats the last packet of lines: its sums are never stored.
Place OWN(locate_line_)(Index line) {
  const int lanes = OWN(ALONG_DEPTH_) != 0 ? 1 : OWN(LANES_);
  Place place =
      locate(parameters.OWN(lines_), min(line, parameters.OWN(line_count_) - 1 & -lanes));
#if BATCHED
  place.x += locate(parameters.OWN(batch_), batch).x;
#endif
#if SIDE == 0 && GUARDED_0 || SIDE == 1 && GUARDED_1
  place += Place(parameters.OWN(guard_).offset, parameters.OWN(guard_).start);
#endif
  return place;
}

// One packet, or zeros for padding and past the end of the depth.
uvec4 OWN(load_)(Place line, Index depth) {
  const Place place = line + locate(parameters.OWN(depth_), depth);
  bool is_present = depth < end_depth;
#if SIDE == 0 && GUARDED_0 || SIDE == 1 && GUARDED_1
  const bool is_data = is_inside(parameters.OWN(guard_), place.y);
  is_present = is_present && is_data;
#endif
  uvec4 words = uvec4(0);
  if (is_present) words = LOAD_PACKET(FACTOR, OWN(LANES_), parameters.OWN(factor_), place.x);
  return words;
}
