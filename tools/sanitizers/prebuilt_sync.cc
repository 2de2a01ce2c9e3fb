// Tells ThreadSanitizer of the order that Abseil's prebuilt library keeps with futexes, which it
// cannot see. Each function here replaces the library's, also for gRPC, and calls that.
#include <absl/synchronization/mutex.h>
#include <dlfcn.h>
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

ABSL_NAMESPACE_END
}  // namespace absl
