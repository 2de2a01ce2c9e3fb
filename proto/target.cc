#include "proto/target.h"

#include <algorithm>
#include <array>

namespace ptxd {
namespace {

using enum Target::Matrices;
using enum Target::UnitId;

constexpr Target Gfx9(std::string_view name, Target::Matrices matrices) {
  return {.name = name,
          .matrices = matrices,
          .steady_tick_nanoseconds = 40,
          .misreads_last_shift_amount = true};
}

constexpr Target Cdna3(std::string_view name) {
  return {.name = name,
          .matrices = kMfma,
          .has_flat_scratch = true,
          .unit_id = kHwIdAndXcc,
          .misreads_last_shift_amount = true};
}

constexpr Target Cdna4(std::string_view name) {
  Target target = Cdna3(name);
  target.lds_bytes = 160 << 10;
  target.has_half_swap = target.misreads_packed_halves = true;
  return target;
}

constexpr Target Gfx10(std::string_view name, bool has_dot = true) {
  return {.name = name,
          .wave_size = 32,
          .has_dot4 = has_dot,
          .has_dot2 = has_dot,
          .has_row_permutes = true,
          .has_wide_sine = true,
          .unit_id = kHwId1};
}

constexpr Target Gfx11(std::string_view name, Target::Matrices matrices = kFirstWmma) {
  Target target = Gfx10(name);
  target.matrices = matrices;
  target.has_mixed_dot4 = target.has_flat_scratch = true;
  target.has_dot2 = target.has_cycle_counter = false;
  target.pairs_miss_interlocks = matrices == kFirstWmma;
  return target;
}

constexpr Target Gfx12(std::string_view name) { return Gfx11(name, kWmma); }

// clang-format off
constexpr auto kTargets = std::to_array<Target>({
    Gfx9("gfx906", kNone), Gfx9("gfx908", kFirstMfma), Gfx9("gfx90a", kSecondMfma),
    Cdna3("gfx942"), Cdna4("gfx950"),
    Gfx10("gfx1010", false), Gfx10("gfx1011"), Gfx10("gfx1012"), Gfx10("gfx1013", false),
    Gfx10("gfx1030"), Gfx10("gfx1031"), Gfx10("gfx1032"), Gfx10("gfx1033"),
    Gfx10("gfx1034"), Gfx10("gfx1035"), Gfx10("gfx1036"),
    Gfx11("gfx1100"), Gfx11("gfx1101"), Gfx11("gfx1102"), Gfx11("gfx1103"),
    Gfx11("gfx1150"), Gfx11("gfx1151"), Gfx11("gfx1152"), Gfx11("gfx1153"),
    Gfx12("gfx1200"), Gfx12("gfx1201"),
});
// clang-format on

bool IsFeature(std::string_view text) {
  return text == "xnack+" || text == "xnack-" || text == "sramecc+" || text == "sramecc-";
}

}  // namespace

std::span<const Target> KnownTargets() { return kTargets; }

const Target* FindTarget(std::string_view spelling) {
  constexpr std::string_view kTriple = "amdgcn-amd-amdhsa--";
  if (spelling.starts_with(kTriple)) spelling.remove_prefix(kTriple.size());
  for (size_t colon; (colon = spelling.rfind(':')) != std::string_view::npos;) {
    if (!IsFeature(spelling.substr(colon + 1))) return nullptr;
    spelling = spelling.substr(0, colon);
  }
  const auto* found = std::ranges::find(kTargets, spelling, &Target::name);
  return found == kTargets.end() ? nullptr : found;
}

std::string UnknownTargetMessage(std::string_view spelling) {
  std::string message = "unknown target '";
  for (const char c : spelling.substr(0, 64)) message += c >= ' ' && c <= '~' ? c : '?';
  message += "'. Known targets:";
  for (const Target& target : kTargets) message.append(" ").append(target.name);
  return message;
}

}  // namespace ptxd
