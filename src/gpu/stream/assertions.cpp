#include "gpu/stream/assertions.h"

#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>

namespace hekla::gpu {
namespace {

// Messages are kept for good, and a program may format a new one at every step.
constexpr size_t kMostMessages = size_t{1} << 16;

struct Messages {
  std::mutex mutex;
  std::deque<std::string> texts{"an input's value fails the operator's check."};
  std::unordered_map<std::string_view, int64_t> numbers;
};

// Never destroyed, since a fault may be reported at exit.
Messages& messages() {
  static Messages& instance = *std::make_unique<Messages>().release();
  return instance;
}

}  // namespace

int64_t assertion_number(std::string_view message) {
  Messages& all = messages();
  const std::scoped_lock lock(all.mutex);
  if (const auto found = all.numbers.find(message); found != all.numbers.end())
    return found->second;
  if (message.empty() || all.texts.size() == kMostMessages) return 0;
  const int64_t number = std::ssize(all.texts);
  all.numbers.emplace(all.texts.emplace_back(message), number);
  return number;
}

std::string assertion_message(int64_t number) {
  Messages& all = messages();
  const std::scoped_lock lock(all.mutex);
  if (number <= 0 || number >= std::ssize(all.texts)) return all.texts.front();
  const std::string& text = all.texts[number];
  return "an assertion failed: " + text + (text.ends_with('.') ? "" : ".");
}

}  // namespace hekla::gpu
