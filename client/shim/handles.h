// Objects of a context that the program names by a handle, which may be stale. Safe to call from
// many threads.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "client/shim/context.h"

namespace ptxd::shim {

// A T has the members `Context* context` and `uint64_t handle`. A reset of the context drops it.
template <typename T>
class Handles {
 public:
  static void Add(const std::shared_ptr<T>& object) {
    object->context->Own(object.get(), [](void* own) { Erase(static_cast<T*>(own)->handle); });
    const std::lock_guard lock(table().mutex);
    table().objects[object->handle] = object;
  }

  // These two give null if there is none.
  static std::shared_ptr<T> Find(uint64_t handle) {
    const std::lock_guard lock(table().mutex);
    const auto found = table().objects.find(handle);
    return found == table().objects.end() ? nullptr : found->second;
  }
  static std::shared_ptr<T> Remove(uint64_t handle) {
    std::shared_ptr<T> object = Erase(handle);
    if (object) object->context->Disown(object.get());
    return object;
  }

 private:
  struct Table {
    std::mutex mutex;
    std::unordered_map<uint64_t, std::shared_ptr<T>> objects;
  };

  static Table& table() {
    static auto* const table = new Table;
    return *table;
  }

  static std::shared_ptr<T> Erase(uint64_t handle) {
    const std::lock_guard lock(table().mutex);
    auto node = table().objects.extract(handle);
    return node ? std::move(node.mapped()) : nullptr;
  }
};

// CUDA_ERROR_INVALID_HANDLE if there is none.
template <typename T>
CUresult Look(uint64_t handle, std::shared_ptr<T>* object) {
  PTXD_TRY(Initialized());
  *object = Handles<T>::Find(handle);
  return *object ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

}  // namespace ptxd::shim
