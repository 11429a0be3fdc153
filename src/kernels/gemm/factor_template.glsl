// Finds and loads the elements of the factor SIDE.

// A line past the end repeats the last vector of lines: its sums are never stored.
Place OWN(locate_line_)(Index line) {
  const int vector_width = OWN(ALONG_K_) != 0 ? 1 : OWN(VECTOR_WIDTH_);
  Place place =
      locate(parameters.OWN(lines_), min(line, parameters.OWN(line_count_) - 1 & -vector_width));
#if BATCHED
  place.x += locate(parameters.OWN(batch_), batch).x;
#endif
#if SIDE == 0 && GUARDED_0 || SIDE == 1 && GUARDED_1
  place += Place(parameters.OWN(guard_).offset, parameters.OWN(guard_).start);
#endif
  return place;
}

// One vector, or zeros for padding and past the end of K.
uvec4 OWN(load_)(Place line, Index k, const bool may_be_past) {
  const Place place = line + locate(parameters.OWN(k_), k);
  bool is_present = !may_be_past || k < end_k;
#if SIDE == 0 && GUARDED_0 || SIDE == 1 && GUARDED_1
  const bool is_data = is_inside(parameters.OWN(guard_), place.y);
  is_present = is_present && is_data;
#endif
  uvec4 words = uvec4(0);
#if SIDE == 1 && defined(PROLOGUE_WIDTH)
  if (is_present) words = LOAD_STREAMED_0(FACTOR, parameters.factor_1, place.x);
#else
  if (is_present) words = LOAD_VECTOR(FACTOR, OWN(VECTOR_WIDTH_), parameters.OWN(factor_), place.x);
#endif
  return words;
}
