// A grouped gemm, whose rows or whose K are divided among the matrices of the batch by a list of
// ends that only the device reads. Included by problem.glsl.

#define GROUPED_ROWS 1
#define GROUPED_K 2

#if GROUPED
bool are_groups_sound;

// After a fault all groups are empty, so the result holds zeros.
void check_groups() {
  const Index limit = GROUPED == GROUPED_ROWS ? parameters.line_count_0 : parameters.k;
  bool is_sound = true;
  for (Index group = Index(gl_SubgroupInvocationID); group < parameters.batch_count;
       group += SUBGROUP_SIZE) {
    const int start = group > 0 ? LOAD(i32, parameters.group_ends, group - 1) : 0;
    const int end = LOAD(i32, parameters.group_ends, group);
    if (end < start || end > limit) {
      is_sound = false;
      report_fault(FAULT_OFFSETS, start, limit);
    }
  }
  are_groups_sound = subgroupAll(is_sound);
}

Index group_start(Index group) {
  return group > 0 && are_groups_sound ? Index(LOAD(i32, parameters.group_ends, group - 1)) : 0;
}
#endif

#if GROUPED == GROUPED_ROWS
Index end_row;

// Returns the first row of a tile, and chooses its group. Each group has `spare` places among the
// tiles besides those for its rows, which lets a search find it. The rows beyond the last end are
// one more group, which sums nothing.
Index choose_group(Index tile, const int height, const int spare) {
  Index group = 0;
  for (Index step = Index(1) << findMSB(int(parameters.batch_count)); step > 0; step >>= 1) {
    const Index later = group + step;
    if (later <= parameters.batch_count && group_start(later) / height + later * spare <= tile)
      group = later;
  }
  const bool is_beyond = group == parameters.batch_count;
  end_row = is_beyond ? parameters.line_count_0 : group_start(group + 1);
  batch = result_batch = group - Index(is_beyond ? 1 : 0);
  first_k = 0;
  end_k = is_beyond ? 0 : parameters.k;
  const Index start = group_start(group);
  return start + (tile - start / height - group * spare) * height;
}
#else
#define end_row parameters.line_count_0
#endif
