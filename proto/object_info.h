// How a code object describes itself, in its section ".ptxd.info".
//
// The section is a run of records: u8 kind, u8 version, u32 size, and that many bytes. Readers skip
// kinds that they do not know and bytes past the fields that they know, so both may be added
// within a version.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptxd {

inline constexpr std::string_view kInfoSection = ".ptxd.info";

// The form of a kernel that keeps shared memory past the end of LDS in global memory. ptxd.h
// describes its last parameter.
inline constexpr std::string_view kOverflowSuffix = ".overflow";
inline constexpr uint32_t kOverflowParameterBytes = 24;

// Faster forms, which a kernel's object has where they help. ptxd.h describes them.
inline constexpr std::string_view kSmallSuffix = ".small";
inline constexpr std::string_view kDeviceSuffix = ".device";

// Variables of the objects that can fail an assertion. ptxd.h describes them.
inline constexpr std::string_view kAssertFlagSymbol = "__ptxd_assert_flag";
inline constexpr std::string_view kAssertTextSymbol = "__ptxd_assert_text";
inline constexpr uint32_t kAssertTextBytes = 4096;

// The same for the objects that have 128-bit atomics.
inline constexpr std::string_view kLocksSymbol = "__ptxd_locks";
inline constexpr uint32_t kLockCount = 4096;

// How warps of 32 threads map to the target's waves.
enum class WarpLayout : uint8_t {
  kWave32,
  // Two warps in a wave of 64.
  kPaired,
  // One warp in the low half of a wave of 64. Launch with the block's x doubled.
  kSparse,
};

struct KernelInfo {
  struct Parameter {
    uint32_t offset = 0;
    uint32_t size = 0;
    bool operator==(const Parameter&) const = default;
  };

  std::string name;
  // The same layout as on NVIDIA GPUs.
  std::vector<Parameter> parameters;
  WarpLayout layout = WarpLayout::kWave32;
  bool uses_dynamic_shared = false;
  // The most threads in a block, before any doubling: the least of 1,024, `.maxntid`, `.reqntid`
  // and what the layout allows.
  uint32_t max_threads = 1024;
  // From `.reqntid`. Zeros if any shape will do.
  std::array<uint32_t, 3> required_block{};
  // The static shared and the constant memory that the PTX declares, without what ptxd adds.
  uint32_t shared_bytes = 0;
  uint32_t constant_bytes = 0;

  bool operator==(const KernelInfo&) const = default;
};

// An array of 64-bit addresses, under `symbol`, through which kernels reach module variables.
struct ImportTable {
  std::string symbol;
  std::vector<std::string> variables;
  // False if the loader must fill it before a launch.
  bool filled = false;

  bool operator==(const ImportTable&) const = default;
};

// Says that a kernel has a small form, or else a device form.
struct FormInfo {
  std::string kernel;
  uint32_t small_block_threads = 0;
  // Where in the parameters the pointers lie whose allocations the device form takes.
  std::vector<uint32_t> atomic_pointers;

  bool operator==(const FormInfo&) const = default;
};

struct ObjectInfo {
  std::vector<KernelInfo> kernels;
  std::vector<ImportTable> imports;
  std::vector<FormInfo> forms;

  bool operator==(const ObjectInfo&) const = default;
};

// The section's bytes. Two encodings, joined as a linker joins them, describe the union.
std::string EncodeObjectInfo(const ObjectInfo& info);
std::optional<ObjectInfo> DecodeObjectInfo(std::string_view section);

// From a whole ELF file. Nothing if it is damaged or not from ptxd.
std::optional<ObjectInfo> ReadObjectInfo(std::string_view elf);

}  // namespace ptxd
