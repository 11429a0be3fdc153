// What differs between operating systems. No other file asks which one it is built for.
#pragma once

#include <cstdint>
#include <filesystem>

namespace hekla::gpu {

enum class System : uint8_t { Linux, MacOS, Windows };  // Other Unixes count as Linux.
System this_system();

// The address of a function in a shared library, which stays loaded. Null if either is missing.
void* load_function(const std::filesystem::path& library, const char* name);

// From this call on, `is_forked_child` is true in the children of fork().
void watch_for_forks();
bool is_forked_child();

// The system's own number for this thread, as Python's Thread.native_id has it.
uint64_t native_thread_id();

// In bytes. Zero if the system does not say.
uint64_t physical_memory();

// Closes a folder of this user's to all others. False if it is missing, or if another user, the
// administrator apart, could have put files there.
bool make_private(const std::filesystem::path& folder);

}  // namespace hekla::gpu
