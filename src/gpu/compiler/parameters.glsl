// Included after a kernel declares `struct Parameters`. Provides `parameters`, group_index() and
// report_fault().

#ifdef PARAMETERS_IN_BUFFER
layout(buffer_reference, scalar, buffer_reference_align = 16) readonly buffer ParameterBuffer {
  Parameters values;
#ifdef PROLOGUE_WORDS
  uint64_t early_words[PROLOGUE_WORDS];
#endif
#ifdef EPILOGUE_WORDS
  uint64_t words[EPILOGUE_WORDS];
#endif
};
#endif

layout(push_constant, scalar) uniform PushConstants {
  uint first_group;
  uint launch_label;
  uint64_t fault_address;
#ifdef PARAMETERS_IN_BUFFER
  ParameterBuffer parameter_buffer;
#define parameters parameter_buffer.values
#define prologue_words parameter_buffer.early_words
#define epilogue_words parameter_buffer.words
#else
  Parameters parameters;
#ifdef PROLOGUE_WORDS
  uint64_t prologue_words[PROLOGUE_WORDS];
#endif
#ifdef EPILOGUE_WORDS
  uint64_t epilogue_words[EPILOGUE_WORDS];
#endif
#endif
};

// Counts from zero over the whole launch, however many dispatches that takes.
uint group_index() { return first_group + gl_WorkGroupID.x; }

// gpu/stream/faults.cpp has the message for each.
#define FAULT_INDEX 1
#define FAULT_CLASS 2
#define FAULT_DIVISION_BY_ZERO 3
#define FAULT_NEGATIVE_COUNT 4
#define FAULT_SIZE_MISMATCH 5
#define FAULT_PROBABILITY 6
#define FAULT_ASSERTION 7
#define FAULT_OFFSETS 8
#define FAULT_TRUNCATED_LOOP 9
#define FAULT_SEQUENCE 10

layout(buffer_reference, scalar, buffer_reference_align = 16) writeonly buffer FaultRecords {
  uvec4 has_any;
  uvec4 by_label[];
};

// Makes the host's next wait raise. The caller must still skip the bad access, and give its result
// a value. One 16-byte store keeps the record whole when several invocations report.
void report_fault(uint kind, int64_t value, int64_t limit) {
  const uint64_t rest = uint64_t(limit) << 8 | uint64_t(kind);
  FaultRecords records = FaultRecords(fault_address);
  records.by_label[launch_label] = uvec4(unpack32(uint64_t(value)), unpack32(rest));
  records.has_any.x = 1;
}
