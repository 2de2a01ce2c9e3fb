#include "client/shim/support.h"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "client/common/text.h"

namespace ptxd::shim {

CUresult Fail(CUresult result, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char* message = nullptr;
  if (vasprintf(&message, format, arguments) >= 0) {
    std::fprintf(stderr, "ptxd: %s\n", message);
    std::free(message);
  }
  va_end(arguments);
  return result;
}

CUresult Unsupported(std::atomic_flag& said, const char* what) {
  if (said.test_and_set()) return CUDA_ERROR_NOT_SUPPORTED;
  return Fail(CUDA_ERROR_NOT_SUPPORTED, "%s is not supported", what);
}

std::string Printable(std::string_view text) {
  std::string printable(text);
  for (char& c : printable) {
    if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') c = '?';
  }
  return printable;
}

std::string Readable(const char* symbol) { return Printable(client::Demangled(symbol)); }

const char* Setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

uint64_t NextId() {
  static std::atomic<uint64_t> last;
  return ++last;
}

}  // namespace ptxd::shim
