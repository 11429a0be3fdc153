// Map functions that report the indices and offsets of a malformed sparse tensor. They give
// nothing.

Value map_check_index(Value index, Value size) {
  if (index < 0 || index >= size) report_fault(FAULT_INDEX, index, size);
  return 0;
}

Value map_check_offsets(Value start, Value end, Value line, Value lines, Value entries) {
  if (start > end || line == 0 && start != 0 || line == lines - 1 && end != entries) {
    report_fault(FAULT_OFFSETS, start, entries);
  }
  return 0;
}
