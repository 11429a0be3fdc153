#include "gpu/support/platform.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>
#endif
#ifdef __APPLE__
#include <libproc.h>
#endif
#ifdef __linux__
#include <sys/syscall.h>
#endif

#include <array>
#include <atomic>
#include <cstdlib>

namespace hekla::gpu {
namespace {

std::atomic<bool> was_forked{false};

}  // namespace

bool is_forked_child() { return was_forked.load(std::memory_order_relaxed); }

std::string to_utf8(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

std::filesystem::path path_from_utf8(std::string_view text) {
  return std::u8string(text.begin(), text.end());
}

#ifdef _WIN32

namespace {

std::filesystem::path file_of(HMODULE module) {
  constexpr DWORD kLongestPath = 32768;
  std::wstring name(kLongestPath, L'\0');
  name.resize(GetModuleFileNameW(module, name.data(), kLongestPath));
  return name;
}

}  // namespace

System this_system() { return System::Windows; }

std::optional<std::string> environment_variable(const char* name) {
  const wchar_t* value = _wgetenv(path_from_utf8(name).c_str());
  return value == nullptr ? std::nullopt : std::optional(to_utf8(value));
}

std::filesystem::path this_program() { return file_of(nullptr); }

std::filesystem::path this_library() {
  HMODULE module = nullptr;
  GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
      reinterpret_cast<LPCWSTR>(&was_forked), &module);
  return file_of(module);
}

void at_exit_if_threads_live(void (* /*handler*/)()) {}

void* load_function(const std::filesystem::path& library, const char* name) {
  // These flags keep the working folder out of the search. The second finds what a library needs
  // beside it, and refuses a relative path.
  HMODULE module =
      library.has_parent_path()
          ? LoadLibraryExW(std::filesystem::absolute(library).c_str(), nullptr,
                           LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR)
          : LoadLibraryExW(library.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  return module == nullptr ? nullptr : reinterpret_cast<void*>(GetProcAddress(module, name));
}

void watch_for_forks() {}

uint64_t native_thread_id() { return GetCurrentThreadId(); }

uint64_t physical_memory() {
  MEMORYSTATUSEX status{.dwLength = sizeof(MEMORYSTATUSEX)};
  return GlobalMemoryStatusEx(&status) != 0 ? status.ullTotalPhys : 0;
}

// A folder inherits its access list, and that of the user's cache folder admits no other user.
bool make_private(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::is_directory(folder, ignored);
}

#else

System this_system() {
#ifdef __APPLE__
  return System::MacOS;
#else
  return System::Linux;
#endif
}

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

std::filesystem::path this_program() {
#ifdef __APPLE__
  std::array<char, PROC_PIDPATHINFO_MAXSIZE> name{};
  proc_pidpath(getpid(), name.data(), name.size());
  return name.data();
#else
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
#endif
}

std::filesystem::path this_library() {
  Dl_info found{};
  return dladdr(&was_forked, &found) != 0 ? found.dli_fname : "";
}

void at_exit_if_threads_live(void (*handler)()) { std::atexit(handler); }

void* load_function(const std::filesystem::path& library, const char* name) {
  void* handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  return handle == nullptr ? nullptr : dlsym(handle, name);
}

void watch_for_forks() {
  pthread_atfork(nullptr, nullptr, [] { was_forked = true; });
}

uint64_t native_thread_id() {
  uint64_t id = 0;
#if defined(__APPLE__)
  pthread_threadid_np(nullptr, &id);
#elif defined(__linux__)
  id = static_cast<uint64_t>(syscall(SYS_gettid));
#endif
  return id;
}

uint64_t physical_memory() {
  const int64_t pages = sysconf(_SC_PHYS_PAGES);
  return pages > 0 ? static_cast<uint64_t>(pages * sysconf(_SC_PAGESIZE)) : 0;
}

bool make_private(const std::filesystem::path& folder) {
  struct stat status{};
  if (stat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return false;
  const bool others_write = (status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
  if (status.st_uid != geteuid()) return status.st_uid == 0 && !others_write;
  if ((status.st_mode & (S_IRWXG | S_IRWXO)) == 0) return true;
  return chmod(folder.c_str(), status.st_mode & S_IRWXU) == 0 || !others_write;
}

#endif

}  // namespace hekla::gpu
