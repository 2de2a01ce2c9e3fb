#include "client/shim/context.h"

#include <memory>

#include "client/shim/capture.h"

bool CUctx_st::Own(void* resource, Release release) {
  const std::lock_guard lock(mutex_);
  return resources_.emplace(resource, release).second;
}

bool CUctx_st::Disown(void* resource) {
  const std::lock_guard lock(mutex_);
  return resources_.erase(resource) != 0;
}

bool CUctx_st::Owns(void* resource) {
  const std::lock_guard lock(mutex_);
  return resources_.contains(resource);
}

void CUctx_st::Reset() {
  active = false;
  std::unordered_map<void*, Release> resources;
  {
    const std::lock_guard lock(mutex_);
    resources.swap(resources_);
  }
  if (!resources.empty() && device.Bind() == CUDA_SUCCESS) ptxd::shim::WaitForDevice(*this);
  // NOLINTNEXTLINE(bugprone-nondeterministic-pointer-iteration-order): any order will do.
  for (const auto& [resource, release] : resources) release(resource);
  id = ptxd::shim::NextId();
  stack_limit = ptxd::shim::kDefaultStackBytes;
}

namespace ptxd::shim {
namespace {

// A list and not a container, because it must still work after the thread's destructors have run.
struct ContextStack {
  Context* top = nullptr;
  ContextStack* rest = nullptr;
};
constinit thread_local ContextStack stack;

}  // namespace

Context* CurrentContext() { return stack.top; }

void PushContext(Context* context) {
  if (stack.top != nullptr) stack.rest = new ContextStack(stack);
  stack.top = context;
}

void PopContext() {
  const std::unique_ptr<ContextStack> rest(stack.rest);
  stack = rest ? *rest : ContextStack{};
}

void ReplaceContext(Context* context) { stack.top = context; }

CUresult EnterCurrent(Context** context) {
  *context = stack.top;
  if (*context != nullptr) [[likely]]
    return (*context)->Enter();
  PTXD_TRY(Initialized());
  return CUDA_ERROR_INVALID_CONTEXT;
}

}  // namespace ptxd::shim
