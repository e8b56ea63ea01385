#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace tj::gpu {

/// Owns device memory. Copies and fills wait for the whole device before and after, so they are
/// ordered with every stream: they are for setting up and checking, not for measured work.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t bytes);

  template <class T>
  static Buffer copy_of(const std::vector<T>& values) {
    Buffer buffer(values.size() * sizeof(T));
    buffer.upload(values.data(), buffer.bytes());
    return buffer;
  }

  template <class T = std::byte>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(memory_.get());
  }
  [[nodiscard]] std::size_t bytes() const { return memory_ ? bytes_ : 0; }

  void upload(const void* source, std::size_t bytes, std::size_t offset = 0);
  void download(void* destination, std::size_t bytes, std::size_t offset = 0) const;
  void fill(unsigned char value);

  template <class T = std::byte>
  [[nodiscard]] std::vector<T> to_host() const {
    std::vector<T> values(bytes() / sizeof(T));
    download(values.data(), values.size() * sizeof(T));
    return values;
  }

 private:
  struct Free {
    void operator()(void* memory) const;
  };

  std::unique_ptr<void, Free> memory_;
  std::size_t bytes_ = 0;
};

}  // namespace tj::gpu
