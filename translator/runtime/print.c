// vprintf. The host formats the text: ROCm's device library sends it the format
// and each argument as a string or as 64 bits, and waits until they are taken.
#include <stdint.h>

uint64_t __ockl_fprintf_stdout_begin(void);
uint64_t __ockl_fprintf_append_args(uint64_t message, uint32_t count, uint64_t a, uint64_t b,
                                    uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g,
                                    uint32_t is_last);
uint64_t __ockl_fprintf_append_string_n(uint64_t message, const char* text, uint64_t length,
                                        uint32_t is_last);

static uint64_t AppendNumber(uint64_t message, uint64_t value, bool is_last) {
  return __ockl_fprintf_append_args(message, 1, value, 0, 0, 0, 0, 0, 0, is_last);
}

static uint64_t AppendString(uint64_t message, const char* text, bool is_last) {
  uint64_t length = 0;
  while (text[length++] != '\0') {
  }
  return __ockl_fprintf_append_string_n(message, text, length, is_last);
}

enum Argument { kEnd, kSigned, kUnsigned, kWide, kString };

struct Format {
  const char* next;
  bool in_conversion;
  bool is_long;
};

// What the format takes next. A `*` for a width or precision is an argument of its own.
static enum Argument NextArgument(struct Format* format) {
  for (char c; (c = *format->next) != '\0';) {
    ++format->next;
    if (!format->in_conversion) {
      format->in_conversion = c == '%';
      format->is_long = false;
    } else if (c == '*') {
      return kSigned;
    } else if (c == 'l' || c == 'z' || c == 'j' || c == 't') {
      format->is_long = true;
    } else if (c == '%') {
      format->in_conversion = false;
    } else if (c >= 'A' && c != 'h' && c != 'L') {
      format->in_conversion = false;
      if (c == 's') return kString;
      if (c == 'c') return kSigned;
      const bool is_signed = c == 'd' || c == 'i';
      const bool is_integer = is_signed || c == 'u' || c == 'o' || c == 'x' || c == 'X';
      if (!is_integer || format->is_long) return kWide;
      return is_signed ? kSigned : kUnsigned;
    }
  }
  return kEnd;
}

// The arguments lie one after another, each aligned to its size. Returns their count.
static int32_t Print(uint64_t message, const char* text, uint64_t arguments) {
  struct Format format = {.next = text};
  enum Argument kind = kString;
  uint64_t value = (uint64_t)text;
  for (int32_t count = 0;; ++count) {
    const enum Argument next = NextArgument(&format);
    if (kind == kString) {
      message = AppendString(message, value == 0 ? "(null)" : (const char*)value, next == kEnd);
    } else {
      message = AppendNumber(message, value, next == kEnd);
    }
    if (next == kEnd) return count;
    kind = next;
    if (kind == kSigned || kind == kUnsigned) {
      const int32_t word = *(const int32_t*)arguments;
      value = kind == kSigned ? (uint64_t)(int64_t)word : (uint32_t)word;
      arguments += 4;
    } else {
      arguments = (arguments + 7) & ~(uint64_t)7;
      value = *(const uint64_t*)arguments;
      arguments += 8;
    }
  }
}

[[gnu::noinline]] int32_t __ptxd_vprintf(uint64_t format, uint64_t arguments) {
  if (format == 0) return -1;
  return Print(__ockl_fprintf_stdout_begin(), (const char*)format, arguments);
}
