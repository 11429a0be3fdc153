// The messages of assertions that kernels check. A fault record has room only for a number.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace hekla::gpu {

// The value to report with FAULT_ASSERTION. Zero stands for an assertion without a message.
int64_t assertion_number(std::string_view message);

std::string assertion_message(int64_t number);

}  // namespace hekla::gpu
