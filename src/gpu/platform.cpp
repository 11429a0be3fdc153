#include "gpu/platform.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>
#endif
#ifdef __linux__
#include <sys/syscall.h>
#endif

#include <atomic>

namespace hekla::gpu {
namespace {

std::atomic<bool> was_forked{false};

}  // namespace

bool is_forked_child() { return was_forked.load(std::memory_order_relaxed); }

#ifdef _WIN32

System this_system() { return System::Windows; }

void* load_function(const std::filesystem::path& library, const char* name) {
  // These flags keep the working folder out of the search, and refuse a relative path.
  const std::filesystem::path path =
      library.has_parent_path() ? std::filesystem::absolute(library) : library;
  HMODULE module = LoadLibraryExW(path.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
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
