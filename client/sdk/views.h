// The C structs of ptxd.h, together with the memory that they point to.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "client/common/transport.h"
#include "client/sdk/ptxd.h"
#include "proto/object_info.h"

namespace ptxd::client {

// Records behind an array of pointers, which lets later versions lengthen them.
template <typename T>
class Records {
 public:
  Records() = default;
  Records(const Records&) = delete;
  Records& operator=(const Records&) = delete;

  void Add(const T& record) { pointers_.push_back(&records_.emplace_back(record)); }
  void Publish(size_t& count, const T* const*& pointers) const {
    count = pointers_.size();
    pointers = pointers_.data();
  }

 private:
  std::deque<T> records_;
  std::vector<const T*> pointers_;
};

// `file` is the name in diagnostics.
class ManifestView : public ptxd_manifest {
 public:
  ManifestView(std::string_view file, Manifest manifest);

 private:
  const Manifest manifest_;
  std::deque<std::string> texts_;
  Records<ptxd_manifest_kernel> kernels_;
  Records<ptxd_manifest_variable> variables_;
};

class ObjectView : public ptxd_object {
 public:
  ObjectView(std::string_view file, Translation translation, ObjectInfo info);

 private:
  const Translation translation_;
  const ObjectInfo info_;
  std::deque<std::string> texts_;
  std::deque<std::vector<uint32_t>> numbers_;
  std::deque<std::vector<const char*>> names_;
  Records<ptxd_object_kernel> kernels_;
  Records<ptxd_object_import_table> import_tables_;
  Records<ptxd_object_failure> failures_;
};

}  // namespace ptxd::client
