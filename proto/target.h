// The AMD GPUs that ptxd translates for, and the ways to spell them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace ptxd {

// All that the translation asks of a GPU. Nothing else tests for a name or a generation.
struct Target {
  // The first MFMA has half as many bf16 in an operand, and the first two half as many bytes. The
  // first WMMA wants each factor in both halves of a wave, and has no 8-bit floats.
  enum class Matrices : uint8_t { kNone, kFirstMfma, kSecondMfma, kMfma, kFirstWmma, kWmma };
  // The hardware registers that name a compute unit.
  enum class UnitId : uint8_t { kHwId, kHwIdAndXcc, kHwId1 };

  // The canonical name, such as "gfx90a".
  std::string_view name;
  unsigned wave_size = 64;
  // What one workgroup may have.
  uint32_t lds_bytes = 64 << 10;
  Matrices matrices = Matrices::kNone;
  bool has_dot4 = true;
  bool has_mixed_dot4 = false;
  bool has_dot2 = true;
  // DPP's row_share and row_xmask, and v_permlanex16.
  bool has_row_permutes = false;
  // v_permlane32_swap.
  bool has_half_swap = false;
  // Whether v_sin and v_cos take more than 256 turns.
  bool has_wide_sine = false;
  // s_memtime.
  bool has_cycle_counter = true;
  // Otherwise the stack pointer counts the bytes of a whole wave.
  bool has_flat_scratch = false;
  unsigned steady_tick_nanoseconds = 10;
  UnitId unit_id = UnitId::kHwId;
  // Faults of the hardware, which translator/backend/mends describes.
  bool pairs_miss_interlocks = false;
  bool misreads_packed_halves = false;
  bool misreads_last_shift_amount = false;

  bool has_mfma() const { return matrices != Matrices::kNone && !has_wmma(); }
  bool has_wmma() const { return matrices >= Matrices::kFirstWmma; }
};

std::span<const Target> KnownTargets();

// Takes "gfx90a", "gfx90a:sramecc+:xnack-" and either after "amdgcn-amd-amdhsa--". Null if unknown.
const Target* FindTarget(std::string_view spelling);

// The message for a spelling that FindTarget refuses. It lists the known targets.
std::string UnknownTargetMessage(std::string_view spelling);

}  // namespace ptxd
