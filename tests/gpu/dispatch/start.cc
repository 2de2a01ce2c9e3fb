#include "tests/gpu/dispatch/start.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "tests/gpu/machine/fault.h"

namespace ptxd::test_gpu {
namespace {

// Scratch is kept by each wave. These only let us check the prologue that finds it.
constexpr u64 kScratchAddress = 0x7ffffff00000;
constexpr u32 kScratchStride = 1 << 20;

u32 ScratchSize(const Launch& launch) {
  const KernelDescriptor& descriptor = launch.kernel.descriptor;
  const u32 stack = descriptor.Has(KernelDescriptor::kDynamicStack) ? launch.stack_size : 0;
  return RoundUp(std::max(descriptor.scratch_size, stack), 4);
}

}  // namespace

struct Starter::Records {
  struct DispatchPacket {
    u16 header;
    u16 dimensions;
    u16 block[4];
    u32 threads[3];
    u32 scratch_size;
    u32 lds_size;
    u64 descriptor;
    u64 arguments;
    u64 unused[2];
  } packet;

  struct Queue {
    u64 unused_head[8];
    u32 shared_aperture;
    u32 private_aperture;
    u64 unused_tail[23];
  } queue;

  struct GridSync {
    u64 between_devices;
    u32 grid;
    u32 grids;
    u64 threads_before;
    u64 threads;
    u32 barrier[2];
    u32 blocks;
  } sync;
};

Starter::Starter(const Launch& launch)
    : launch_(launch),
      descriptor_(launch.kernel.descriptor),
      waves_per_block_((Volume(launch.block) - 1) / descriptor_.wave_size() + 1),
      scratch_size_(ScratchSize(launch)),
      arguments_(launch.space.Allocate({.size = RoundUp(launch.arguments.size() + 1, 16),
                                        .device = launch.device,
                                        .writable = false})),
      records_mapping_(launch.space.Allocate({.size = sizeof(Records), .device = launch.device},
                                             AddressSpace::kZeros)),
      records_(*PointerTo<Records>(records_mapping_->base)) {
  records_.packet = {.dimensions = 3,
                     .scratch_size = scratch_size_,
                     .lds_size = descriptor_.lds_size + launch.dynamic_lds_size,
                     .descriptor = launch.kernel.descriptor_address,
                     .arguments = arguments_->base};
  for (int i = 0; i < 3; ++i) {
    records_.packet.block[i] = launch.block[i];
    records_.packet.threads[i] = launch.grid[i] * launch.block[i];
  }
  records_.queue.shared_aperture = kSharedAperture >> 32;
  records_.queue.private_aperture = kPrivateAperture >> 32;
  records_.sync = {.grids = 1,
                   .threads = Volume(launch.grid) * Volume(launch.block),
                   .blocks = static_cast<u32>(Volume(launch.grid))};

  for (const Argument& argument : launch.kernel.arguments) {
    u8* place = PointerTo(arguments_->base + argument.offset);
    if (argument.hidden()) {
      const u64 value = HiddenArgument(argument.kind);
      std::memcpy(place, &value, std::min<size_t>(argument.size, sizeof value));
    } else {
      std::copy_n(launch.arguments.data() + argument.offset, argument.size, place);
    }
  }
}

u64 Starter::HiddenArgument(const std::string& kind) {
  for (int i = 0; i < 3; ++i) {
    if (kind == std::string("hidden_block_count_") + "xyz"[i]) return launch_.grid[i];
    if (kind == std::string("hidden_group_size_") + "xyz"[i]) return launch_.block[i];
  }
  if (kind == "hidden_grid_dims") return 3;
  if (kind == "hidden_dynamic_lds_size") return launch_.dynamic_lds_size;
  if (kind == "hidden_shared_base") return kSharedAperture >> 32;
  if (kind == "hidden_private_base") return kPrivateAperture >> 32;
  if (kind == "hidden_queue_ptr") return AddressOf(&records_.queue);
  if (kind == "hidden_heap_v1") return launch_.heap.state();
  if (kind == "hidden_multigrid_sync_arg") {
    return launch_.cooperative ? AddressOf(&records_.sync) : 0;
  }
  if (kind == "hidden_hostcall_buffer") {
    return hostcalls_.emplace(launch_.space, launch_.heap, launch_.device).address();
  }
  for (const char* zero : {"hidden_remainder_", "hidden_global_offset_", "hidden_none",
                           "hidden_default_queue", "hidden_completion_action"}) {
    if (kind.starts_with(zero)) return 0;
  }
  throw Fault(Fault::kInstruction, "unknown argument '" + kind + "'");
}

void Starter::Start(Block& block, u64 number) const {
  for (int i = 0; i < 3; ++i) {
    block.id[i] = number % launch_.grid[i];
    number /= launch_.grid[i];
  }
  block.lds_size = records_.packet.lds_size;
  block.lds.resize(RoundUp(block.lds_size, 4));
  FillWithGarbage(block.lds.data(), block.lds.size());
  block.live_waves = waves_per_block_;
  block.arrived_waves = 0;
  block.barriers_completed = 0;
}

void Starter::Start(Wave& wave, Grid& grid, Block& block, int index) const {
  wave.grid = &grid;
  wave.block = &block;
  wave.index = index;
  wave.size = descriptor_.wave_size();
  wave.state = Wave::kRunning;
  wave.pc = launch_.kernel.descriptor_address + descriptor_.entry_offset;
  // Rounding and denormals, then the DX10 clamp and IEEE bits.
  wave.mode = Field(descriptor_.resources1, 12, 8);
  if (launch_.target.major < 12) {
    wave.mode |= Field(descriptor_.resources1, 21, 1) << 8 | Field(descriptor_.resources1, 23, 1)
                                                                 << 9;
  }
  wave.barriers_passed = 0;
  wave.indexed_operands = 0;

  wave.scratch_size = scratch_size_;
  wave.scratch_base = kScratchAddress + u64{kScratchStride} * (index + 1);
  if (const size_t bytes = size_t{scratch_size_} * wave.size; wave.scratch.size() != bytes) {
    wave.scratch.resize(bytes);
    FillWithGarbage(wave.scratch.data(), bytes);
  }
  SetScalars(wave);
  SetVectors(wave);
}

void Starter::SetScalars(Wave& wave) const {
  FillWithGarbage(wave.s.data(), sizeof wave.s);
  wave.s[kScc] = 1;
  const u64 threads = Volume(launch_.block) - wave.index * wave.size;
  wave.SetPair(kExec, LowBits(std::min<u64>(threads, wave.size)));

  u32 next = 0;
  const auto give = [&](KernelDescriptor::Property property, u64 value, int registers) {
    if (!descriptor_.Has(property)) return;
    wave.s[next] = value;
    if (registers > 1) wave.s[next + 1] = value >> 32;
    next += registers;
  };
  give(KernelDescriptor::kScratchBuffer, kScratchAddress | u64{1} << 63, 4);
  give(KernelDescriptor::kDispatchPacket, AddressOf(&records_.packet), 2);
  give(KernelDescriptor::kQueue, AddressOf(&records_.queue), 2);
  give(KernelDescriptor::kArguments, arguments_->base, 2);
  give(KernelDescriptor::kDispatchId, 0, 2);
  give(KernelDescriptor::kFlatScratchInit, kScratchAddress, 2);
  give(KernelDescriptor::kScratchSize, scratch_size_, 1);

  const u32 resources = descriptor_.resources2;
  const Shape& id = wave.block->id;
  next = Field(resources, 1, 5);
  if (launch_.target.major >= 12) {
    wave.s[kTtmp + 9] = id[0];
    wave.s[kTtmp + 7] = id[1] | id[2] << 16;
    wave.s[kTtmp + 8] = wave.index << 25;
  } else {
    for (int i = 0; i < 3; ++i) {
      if (Field(resources, 7 + i, 1)) wave.s[next++] = id[i];
    }
  }
  if (!Field(resources, 0, 1)) return;
  if (launch_.target.hardware_sets_up_scratch) {
    wave.SetPair(kFlatScratch, wave.scratch_base);
  } else {
    wave.s[next + Field(resources, 10, 1)] = wave.scratch_base - kScratchAddress;
  }
}

void Starter::SetVectors(Wave& wave) const {
  const Target& target = launch_.target;
  const int granule = target.is_cdna() || wave.size == 32 ? 8 : 4;
  const int registers = (Field(descriptor_.resources1, 0, 6) + 1) * granule;
  const int before_agprs = (Field(descriptor_.resources3, 0, 6) + 1) * 4;
  wave.vgprs = target.is_cdna() ? std::min(before_agprs, registers) : registers;
  wave.agprs = registers - wave.vgprs;
  wave.vector_file.resize(registers * wave.size);
  FillWithGarbage(wave.vector_file.data(), wave.vector_file.size() * sizeof(u32));

  const int dimensions = std::min<int>(Field(descriptor_.resources2, 11, 2) + 1, 3);
  ForEachLane(wave.exec(), [&](int lane) {
    u32 rest = wave.index * wave.size + lane;
    u32 packed = 0;
    for (int i = 0; i < dimensions; ++i) {
      const u32 id = rest % launch_.block[i];
      rest /= launch_.block[i];
      packed |= id << 10 * i;
      if (!target.packs_work_item_ids) wave.v(i)[lane] = id;
    }
    if (target.packs_work_item_ids) wave.v(0)[lane] = packed;
  });
}

}  // namespace ptxd::test_gpu
