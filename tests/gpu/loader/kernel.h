// What a code object says about a kernel. LLVM's AMDGPUUsage describes the formats.
#pragma once

#include <array>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "tests/gpu/machine/bits.h"
#include "tests/gpu/machine/target.h"

namespace ptxd::test_gpu {

class LoadError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct KernelDescriptor {
  // Bits of `properties`. The first seven each ask for scalar registers, in this order.
  enum Property {
    kScratchBuffer,
    kDispatchPacket,
    kQueue,
    kArguments,
    kDispatchId,
    kFlatScratchInit,
    kScratchSize,
    kWave32 = 10,
    kDynamicStack,
  };

  u32 lds_size;
  u32 scratch_size;
  u32 arguments_size;
  u32 reserved0;
  i64 entry_offset;
  u32 reserved1[5];
  u32 resources3;
  u32 resources1;
  u32 resources2;
  u16 properties;
  u16 preloaded_arguments;
  u32 reserved2;

  bool Has(Property property) const { return Field(properties, property, 1); }
  int wave_size() const { return Has(kWave32) ? 32 : 64; }
};
static_assert(sizeof(KernelDescriptor) == 64);

struct Argument {
  std::string kind;
  u32 offset;
  u32 size;

  bool hidden() const { return kind.starts_with("hidden_"); }
};

struct Kernel {
  std::string name;
  std::string symbol;  // Of the descriptor.
  std::vector<Argument> arguments;
  u32 arguments_size = 0;
  u32 max_threads = 0;
  std::array<u32, 3> required_block = {};  // Zeros if any will do.
  u32 vgprs = 0;

  const Target* target = nullptr;
  KernelDescriptor descriptor = {};
  u64 descriptor_address = 0;
};

// The kernels in one metadata note, without their descriptors. Throws a LoadError.
std::vector<Kernel> ReadMetadata(std::string_view note);

}  // namespace ptxd::test_gpu
