// ThreadSanitizer takes every clone for a fork, and aborts if the child shares its memory. The
// SDK's child reports by its exit status alone, so a copy of the memory serves as well.
#include <sched.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier): the runtime's own name for its `clone`.
extern "C" int __interceptor_clone(int (*function)(void*), void* stack, int flags, void* argument,
                                   ...);

extern "C" int clone(int (*function)(void*), void* stack, int flags, void* argument, ...) noexcept {
  return __interceptor_clone(function, stack, flags & ~CLONE_VM, argument, nullptr, nullptr,
                             nullptr);
}
