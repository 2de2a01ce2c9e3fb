// Tells ThreadSanitizer of the order that prebuilt Abseil and gRPC keep with futexes and atomics,
// which it cannot see. Each function here replaces a library's, also for the others, and calls
// that.
#include <absl/status/status.h>
#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>
#include <dlfcn.h>
#include <grpc/grpc.h>
#include <sanitizer/tsan_interface.h>

extern "C" void AnnotateIgnoreReadsBegin(const char* file, int line);
extern "C" void AnnotateIgnoreReadsEnd(const char* file, int line);

namespace {

// The library's version of the function that calls this, whose name the dynamic symbols give.
template <typename Function>
[[gnu::noinline]] Function* Original() {
  Dl_info caller{};
  dladdr(__builtin_return_address(0), &caller);
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, caller.dli_sname));
}

// Lasts for a call into the library, which evaluates waiters' conditions under their mutex.
class Call {
 public:
  Call(absl::Mutex* released, absl::Mutex* acquired) : acquired_(acquired) {
    if (released != nullptr) __tsan_release(released);
    AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
    if (acquired_ != nullptr) __tsan_acquire(acquired_);
  }

 private:
  absl::Mutex* acquired_;
};

}  // namespace

namespace absl {
ABSL_NAMESPACE_BEGIN

using synchronization_internal::KernelTimeout;

void Mutex::lock() {
  static const auto original = Original<void(Mutex*)>();
  const Call call(nullptr, this);
  original(this);
}

void Mutex::lock_shared() {
  static const auto original = Original<void(Mutex*)>();
  const Call call(nullptr, this);
  original(this);
}

bool Mutex::try_lock() {
  static const auto original = Original<bool(Mutex*)>();
  const bool locked = original(this);
  if (locked) __tsan_acquire(this);
  return locked;
}

bool Mutex::LockWhenCommon(const Condition& condition, KernelTimeout timeout, bool write) {
  static const auto original = Original<bool(Mutex*, const Condition&, KernelTimeout, bool)>();
  const Call call(nullptr, this);
  return original(this, condition, timeout, write);
}

void Mutex::unlock() {
  static const auto original = Original<void(Mutex*)>();
  const Call call(this, nullptr);
  original(this);
}

void Mutex::unlock_shared() {
  static const auto original = Original<void(Mutex*)>();
  const Call call(this, nullptr);
  original(this);
}

bool Mutex::AwaitCommon(const Condition& condition, KernelTimeout timeout) {
  static const auto original = Original<bool(Mutex*, const Condition&, KernelTimeout)>();
  const Call call(this, this);
  return original(this, condition, timeout);
}

bool CondVar::WaitCommon(Mutex* mutex, KernelTimeout timeout) {
  static const auto original = Original<bool(CondVar*, Mutex*, KernelTimeout)>();
  const Call call(mutex, mutex);
  return original(this, mutex, timeout);
}

void Notification::WaitForNotification() const {
  static const auto original = Original<void(const Notification*)>();
  original(this);
  // The library takes no lock if it finds the flag set.
  __tsan_acquire(&mutex_);
}

ABSL_NAMESPACE_END
}  // namespace absl

// A batch of operations starts before it is reported as done.
grpc_call_error grpc_call_start_batch(grpc_call* call, const grpc_op* ops, size_t nops, void* tag,
                                      void* reserved) {
  static const auto original = Original<decltype(grpc_call_start_batch)>();
  __tsan_release(tag);
  return original(call, ops, nops, tag, reserved);
}

struct grpc_cq_completion;
using CompletionCallback = void (*)(void*, grpc_cq_completion*);

void grpc_cq_end_op(grpc_completion_queue* queue, void* tag, absl::Status error,
                    CompletionCallback done, void* argument, grpc_cq_completion* storage,
                    bool internal) {
  // The ABI passes a Status by its address. Copying it would need a library that some programs
  // lack.
  static const auto original =
      Original<void(grpc_completion_queue*, void*, absl::Status*, CompletionCallback, void*,
                    grpc_cq_completion*, bool)>();
  __tsan_acquire(tag);
  original(queue, tag, &error, done, argument, storage, internal);
}
