// Stands after every kernel, and calls it.

#undef main

void main() {
  kernel_main();
#if TRUNCATES_LOOPS
  // Once the driver's allowance of iterations is spent, every loop ends after its first.
  const uint expected = 2 + (launch_label >> 31);
  uint witness = 0;
  for (uint step = 0; step < expected; ++step) witness = witness * 3 + 1;
  if (witness != 4) report_fault(FAULT_TRUNCATED_LOOP, 0, 0);
#endif
}
