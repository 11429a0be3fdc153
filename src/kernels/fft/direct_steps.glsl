// The steps of a pass whose radices are parameters. Each thread sums one output directly, so any
// radix takes the same code.

shared Complex values[2][CAPACITY];
shared Complex roots[CAPACITY];
uint current = 0;
#define VALUE(index) values[current][index]

void run_step(uint step_radix, uint done) {
  const uint span = done * step_radix;
  const uint spacing = RADIX / step_radix;
  for (uint item = gl_LocalInvocationIndex; item < ITEMS; item += WORKGROUP_SIZE) {
    const uint own = item % RADIX;
    const uint first = item - own + own / span * done + own % done;
    const uint root_step = own % span * (RADIX / span);
    Complex sum = VALUE(first);
    uint root = 0;
    for (uint term = 1; term < step_radix; ++term) {
      root += root_step;
      if (root >= RADIX) root -= RADIX;
      sum += times(VALUE(first + term * spacing), roots[root]);
    }
    values[current ^ 1][item] = sum;
  }
}

void run_steps() {
  for (uint root = gl_LocalInvocationIndex; root < RADIX; root += WORKGROUP_SIZE) {
    roots[root] = turn(Index(root), Index(RADIX));
  }
  barrier();
  uint done = 1;
  for (uint64_t steps = parameters.steps; steps != 0; steps >>= 8) {
    run_step(uint(steps) & 0xffu, done);
    done *= uint(steps) & 0xffu;
    current ^= 1;
    barrier();
  }
}
