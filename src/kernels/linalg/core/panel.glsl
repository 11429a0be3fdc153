// Holds a chunk of HEIGHT rows of a panel in registers. TEAM threads share each of its columns.
//
// The panel is shared among workgroups, and takes a launch for each column: that applies `step`,
// and leaves a summary of the workgroup's rows from which the next launch derives its own step. The
// first launch has step -1, and only summarises. Steps of odd and even number keep their summaries
// apart, and a thread reads and writes only its own elements of the panel, so workgroups never wait
// for each other.
//
// Included after the parameters, which have `panel`, `summaries`, `step` and `groups`.

#define ITEMS (HEIGHT / TEAM)
#define MEMBER (THREAD % TEAM)
#define COLUMN (THREAD / TEAM)
#define PLACE (item * TEAM + MEMBER)
#define ROW (first_row + PLACE)
#define FOR_ITEMS UNROLL for (int item = 0; item < ITEMS; ++item)
#define FOR_CHUNKS(group)                                               \
  for (first_row = (group) * HEIGHT; first_row < parameters.panel.rows; \
       first_row += parameters.groups * HEIGHT)

int first_row = 0;
Number items[ITEMS];
shared Number current[HEIGHT];

int step_count() { return min(parameters.panel.rows, parameters.panel.columns); }

void load_chunk() { FOR_ITEMS items[item] = load_padded(parameters.panel, ROW, COLUMN); }
void store_chunk() { FOR_ITEMS store_padded(parameters.panel, ROW, COLUMN, items[item]); }

// Puts one column of the chunk in `current`.
void share_column(int column) {
  barrier();
  if (COLUMN == column) FOR_ITEMS current[PLACE] = items[item];
  barrier();
}

// The column of `summaries` that a workgroup fills for a step.
int summary_of(int step, int group) { return (step & 1) * (parameters.groups + 1) + group; }
// The one that holds row `step` of the panel, which the first workgroup has.
int top_row_of(int step) { return summary_of(step, parameters.groups); }
