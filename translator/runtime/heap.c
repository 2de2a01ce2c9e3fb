// Device malloc and free, on the heap that the HIP runtime provides.
#include <stdint.h>

typedef __attribute__((address_space(1))) char GlobalByte;

GlobalByte* __ockl_dm_alloc(uint64_t size);
void __ockl_dm_dealloc(uint64_t address);

[[gnu::noinline]] uint64_t __ptxd_malloc(uint64_t size) { return (uint64_t)__ockl_dm_alloc(size); }

[[gnu::noinline]] void __ptxd_free(uint64_t address) { __ockl_dm_dealloc(address); }
