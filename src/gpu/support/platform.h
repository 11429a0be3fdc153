// What differs between operating systems. No other file asks which one it is built for.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace hekla::gpu {

enum class System : uint8_t { Linux, MacOS, Windows };  // Other Unixes count as Linux.
System this_system();

// Strings are UTF-8. On Windows a path's own conversions are not, and lose most alphabets.
std::string to_utf8(const std::filesystem::path& path);
std::filesystem::path path_from_utf8(std::string_view text);
std::optional<std::string> environment_variable(const char* name);

// The files of the running program, with links resolved, and of this code. Empty if unknown.
std::filesystem::path this_program();
std::filesystem::path this_library();

// As std::atexit, for a handler that waits for other threads, such as a driver's. Windows ends them
// before it runs a library's handlers, so there it is not called.
void at_exit_if_threads_live(void (*handler)());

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
