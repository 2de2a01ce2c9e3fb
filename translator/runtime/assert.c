// __assertfail. It makes no call to the host, as HIP would then launch the kernel only where PCIe
// has atomics.
#include <stdint.h>

#define GLOBAL __attribute__((address_space(1)))

struct Text {
  GLOBAL char* next;
  uint32_t room;
};

static void Put(struct Text* text, char c) {
  if (text->room == 0) return;
  *text->next++ = c;
  --text->room;
}

// Each `%` takes a string and each `#` a number. No string crowds out the rest.
static void Format(struct Text text, const char* format, const uint64_t* values) {
  const uint32_t longest = text.room / 3 - 64;
  for (; *format != '\0'; ++format) {
    if (*format == '%') {
      const char* string = (const char*)*values++;
      for (uint32_t i = 0; string != 0 && i < longest && string[i] != '\0'; ++i)
        Put(&text, string[i]);
    } else if (*format == '#') {
      const uint32_t number = *values++;
      uint32_t unit = 1;
      while (number / unit >= 10) unit *= 10;
      for (; unit != 0; unit /= 10) Put(&text, '0' + number / unit % 10);
    } else {
      Put(&text, *format);
    }
  }
  *text.next = '\0';
}

[[gnu::noinline]] void __ptxd_assertfail(uint64_t message, uint64_t file, uint32_t line,
                                         uint64_t function, [[maybe_unused]] uint64_t char_size,
                                         uint32_t block_x, uint32_t block_y, uint32_t block_z,
                                         uint32_t x, uint32_t y, uint32_t z,
                                         const GLOBAL uint64_t* flag, GLOBAL uint64_t* text,
                                         uint32_t text_bytes) {
  // HIP 6 ends the process at a trap, and HIP 7 cannot tell this one from others.
  if (*flag == 0) __builtin_trap();
  // The first thread takes the address, and tells the others to leave the flag to it.
  enum { kTaken = 1 };
  uint64_t place = __scoped_atomic_load_n(text, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
  if (place != 0)
    place = __scoped_atomic_exchange_n(text, kTaken, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
  if (place > kTaken) {
    const uint64_t values[] = {file, line, function, block_x, block_y, block_z, x, y, z, message};
    Format((struct Text){(GLOBAL char*)place, text_bytes - 1},
           "%:#: %: block: [#,#,#], thread: [#,#,#] Assertion `%` failed.\n", values);
  }
  if (place != kTaken) {
    __scoped_atomic_store_n((GLOBAL uint32_t*)*flag, 1, __ATOMIC_RELEASE, __MEMORY_SCOPE_SYSTEM);
  }
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_endpgm();
}
