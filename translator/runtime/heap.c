// Device malloc and free, on the heap that the HIP runtime provides. The word before each block
// holds the address that the heap gave.
#include <stdint.h>

#define GLOBAL __attribute__((address_space(1)))

GLOBAL char* __ockl_dm_alloc(uint64_t size);
void __ockl_dm_dealloc(uint64_t address);

// The heap's own blocks are aligned to 8 bytes.
[[gnu::noinline]] uint64_t __ptxd_aligned_malloc(uint64_t size, uint64_t alignment) {
  if (alignment < 16) alignment = 16;
  if (size == 0 || size + alignment < size || (alignment & (alignment - 1)) != 0) return 0;
  const uint64_t start = (uint64_t)__ockl_dm_alloc(size + alignment);
  if (start == 0) return 0;
  const uint64_t block = (start + alignment) & -alignment;
  ((GLOBAL uint64_t*)block)[-1] = start;
  return block;
}

uint64_t __ptxd_malloc(uint64_t size) { return __ptxd_aligned_malloc(size, 16); }

[[gnu::noinline]] void __ptxd_free(uint64_t block) {
  __ockl_dm_dealloc(block == 0 ? 0 : ((GLOBAL uint64_t*)block)[-1]);
}
