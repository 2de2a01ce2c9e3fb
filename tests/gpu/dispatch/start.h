// What the runtime and the hardware set up before a kernel's first instruction.
#pragma once

#include <optional>

#include "tests/gpu/dispatch/hostcall.h"
#include "tests/gpu/dispatch/launch.h"
#include "tests/gpu/machine/wave.h"

namespace ptxd::test_gpu {

class Starter {
 public:
  // Throws a Fault for an unknown hidden argument.
  explicit Starter(const Launch& launch);

  int waves_per_block() const { return waves_per_block_; }
  // Null if the kernel makes none.
  Hostcalls* hostcalls() { return hostcalls_ ? &*hostcalls_ : nullptr; }

  // Both reuse the memory that their argument holds. `number` counts blocks with x fastest.
  void Start(Block& block, u64 number) const;
  void Start(Wave& wave, Grid& grid, Block& block, int index) const;

 private:
  struct Records;

  u64 HiddenArgument(const std::string& kind);
  void SetScalars(Wave& wave) const;
  void SetVectors(Wave& wave) const;

  const Launch& launch_;
  const KernelDescriptor& descriptor_;
  int waves_per_block_;
  u32 scratch_size_;
  AddressSpace::Mapping arguments_;
  AddressSpace::Mapping records_mapping_;
  Records& records_;
  std::optional<Hostcalls> hostcalls_;
};

}  // namespace ptxd::test_gpu
