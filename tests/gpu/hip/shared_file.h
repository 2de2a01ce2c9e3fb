// Memory that other processes can map.
#pragma once

#include <memory>

#include "tests/gpu/hip/abi.h"
#include "tests/gpu/machine/bits.h"

namespace ptxd::test_gpu {

inline constexpr u64 kPageBytes = 4096;

class SharedFile {
 public:
  // These give null if they fail. A new one holds zeros.
  static std::shared_ptr<SharedFile> Create(u64 size);
  static std::shared_ptr<SharedFile> Duplicate(int descriptor);
  // The process that gave the handle must still have the file.
  static std::shared_ptr<SharedFile> Open(const IpcHandle& handle);

  explicit SharedFile(int descriptor);
  SharedFile(const SharedFile&) = delete;
  ~SharedFile();

  IpcHandle handle() const;
  static bool IsOfThisProcess(const IpcHandle& handle);

  // Maps its first `bytes` over whatever is at `address`.
  void MapAt(void* address, u64 bytes) const;
  // Maps all of it, for as long as the result lives.
  std::shared_ptr<u8> Map() const;

  int descriptor() const { return descriptor_; }
  u64 size() const { return size_; }

 private:
  const int descriptor_;
  u64 size_ = 0;
  u64 inode_ = 0;
};

// Puts pages of this process alone over whatever is at `address`.
void MapPrivatePages(void* address, u64 bytes, bool accessible);

}  // namespace ptxd::test_gpu
