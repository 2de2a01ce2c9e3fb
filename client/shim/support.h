// What every part of the shim needs: early returns, messages and settings.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "client/shim/api/cuda_types.h"

#define PTXD_TRY(...)                                           \
  do {                                                          \
    if (const CUresult try_result = (__VA_ARGS__)) [[unlikely]] \
      return try_result;                                        \
  } while (false)

// Returns CUDA_ERROR_INVALID_VALUE unless the condition holds.
#define PTXD_REQUIRE(...) PTXD_TRY((__VA_ARGS__) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE)

// Says once in the process that `what`, a literal, is not supported. Gives the error for that.
#define PTXD_UNSUPPORTED(what)                      \
  [] {                                              \
    static std::atomic_flag said;                   \
    return ::ptxd::shim::Unsupported(said, (what)); \
  }()

// Marks an export that only says its name. `ptxctl check` finds these by their section.
#define PTXD_LACKED [[gnu::section("ptxd_lacked")]]

// Inside extern "C", exports a function under another name without spelling out its parameters.
#define PTXD_EXPORT_AS(symbol, ...)                   \
  auto* Resolve_##symbol() { return &(__VA_ARGS__); } \
  __attribute__((ifunc("Resolve_" #symbol))) decltype(__VA_ARGS__)(symbol);

namespace ptxd::shim {

// Writes "ptxd: " and the message as a line on stderr, and returns `result`.
[[gnu::cold, gnu::format(printf, 2, 3)]] CUresult Fail(CUresult result, const char* format, ...);

CUresult Unsupported(std::atomic_flag& said, const char* what);

// With control characters replaced, for a message.
std::string Printable(std::string_view text);

// A symbol's name, demangled and printable.
std::string Readable(const char* symbol);

// The environment variable's value, or null if it is unset or empty.
const char* Setting(const char* name);

// Never zero, and never the same twice.
uint64_t NextId();

// Gives a result to the caller, who must have said where.
template <typename T, typename Value>
CUresult Put(T* out, const Value& value) {
  PTXD_REQUIRE(out != nullptr);
  *out = value;
  return CUDA_SUCCESS;
}

}  // namespace ptxd::shim
