// A vector that lives on the stack, so that the launch path does not allocate.
#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <type_traits>

#include "gpu/support/error.h"

namespace hekla::gpu {

// Construction and copies touch only the items in use. Any integer type serves as an index.
template <class T, size_t Capacity>
class FixedVector {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  using value_type = T;

  FixedVector() {}  // NOLINT(modernize-use-equals-default): the union must stay uninitialised.
  FixedVector(std::initializer_list<T> items) { append(items.begin(), items.end()); }
  FixedVector(size_t count, const T& value) { resize(count, value); }
  template <std::input_iterator Iterator>
  FixedVector(Iterator first, Iterator last) {
    append(first, last);
  }
  FixedVector(const FixedVector& other) { append(other.begin(), other.end()); }
  FixedVector& operator=(const FixedVector& other) {
    if (this != &other) {
      clear();
      append(other.begin(), other.end());
    }
    return *this;
  }
  ~FixedVector() = default;

  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    if (size_ == Capacity) overflow();
    return *std::construct_at(items_ + size_++, std::forward<Arguments>(arguments)...);
  }
  void push_back(const T& item) { emplace_back(item); }
  void pop_back() { --size_; }
  void clear() { size_ = 0; }
  void resize(size_t count, const T& value = T()) {
    while (size_ < count) push_back(value);
    size_ = count;
  }
  void insert(size_t position, const T& item) {
    push_back(item);
    std::rotate(begin() + position, end() - 1, end());
  }
  void erase(size_t position) {
    std::copy(begin() + position + 1, end(), begin() + position);
    pop_back();
  }

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  T* data() { return items_; }
  [[nodiscard]] const T* data() const { return items_; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  [[nodiscard]] const T* begin() const { return items_; }
  [[nodiscard]] const T* end() const { return items_ + size_; }
  T& back() { return items_[size_ - 1]; }
  [[nodiscard]] const T& back() const { return items_[size_ - 1]; }
  T& operator[](std::integral auto index) { return items_[index]; }
  const T& operator[](std::integral auto index) const { return items_[index]; }

  bool operator==(const FixedVector& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

 private:
  template <class Iterator>
  void append(Iterator first, Iterator last) {
    for (; first != last; ++first) emplace_back(*first);
  }

  [[noreturn]] static void overflow() {
    raise(ErrorKind::Value, current_operator(), ": more than ", Capacity,
          " dimensions or operands are not supported. Merge or squeeze some of them.");
  }

  size_t size_ = 0;
  union {
    T items_[Capacity];  // NOLINT(modernize-avoid-c-arrays): items are constructed one by one.
  };
};

}  // namespace hekla::gpu
