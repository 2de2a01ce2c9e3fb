// The program's own resources, which graphs keep alive.
#pragma once

#include <cstdint>
#include <unordered_map>

#include "client/shim/api/cuda_graph_types.h"

namespace ptxd::shim {

// Counted references, given up when it is destroyed.
class UserObjects {
 public:
  UserObjects() = default;
  UserObjects(const UserObjects&) = delete;
  ~UserObjects();

  // Takes over references that the caller has.
  void Adopt(CUuserObject object, uint64_t count) { counts_[object] += count; }
  // False if it has not that many.
  bool Release(CUuserObject object, uint64_t count);
  // Retains all that `other` does.
  void Add(const UserObjects& other);
  // Takes over all that `other` has.
  void Take(UserObjects& other);
  bool empty() const { return counts_.empty(); }

 private:
  std::unordered_map<CUuserObject, uint64_t> counts_;
};

}  // namespace ptxd::shim
