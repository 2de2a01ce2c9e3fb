#include <functional>
#include <optional>
#include <regex>
#include <string>
#include <vector>

#include "tests/gpu/isa/vector_step.h"

namespace ptxd::test_gpu {
namespace {

// From a lane to the lane that it reads, or -1.
using Pattern = std::function<int(int)>;

int InRow(int lane, int column) { return column < 0 || column > 15 ? -1 : (lane & ~15) + column; }

Pattern ParseRowPattern(Syntax& syntax) {
  if (const std::vector<int> quad = syntax.List("quad_perm"); !quad.empty()) {
    return [quad](int lane) { return (lane & ~3) + quad[lane & 3]; };
  }
  if (syntax.Flag("row_mirror")) return [](int lane) { return lane ^ 15; };
  if (syntax.Flag("row_half_mirror")) return [](int lane) { return lane ^ 7; };

  static constexpr std::pair<const char*, int (*)(int, int)> kNumbered[] = {
      {"row_shl", [](int lane, int n) { return InRow(lane, lane % 16 + n); }},
      {"row_shr", [](int lane, int n) { return InRow(lane, lane % 16 - n); }},
      {"row_ror", [](int lane, int n) { return InRow(lane, (lane - n) & 15); }},
      {"row_share", InRow},
      {"row_newbcast", InRow},
      {"row_xmask", [](int lane, int n) { return lane ^ n; }},
      {"wave_shl", [](int lane, int) { return lane == 63 ? -1 : lane + 1; }},
      {"wave_shr", [](int lane, int) { return lane - 1; }},
      {"wave_rol", [](int lane, int) { return (lane + 1) & 63; }},
      {"wave_ror", [](int lane, int) { return (lane - 1) & 63; }},
      {"row_bcast", [](int lane, int n) { return (lane & ~n) - 1; }},
  };
  for (const auto& [name, function] : kNumbered) {
    if (const std::optional<i64> n = syntax.Number(name)) {
      return [function, n](int lane) { return function(lane, *n); };
    }
  }
  return nullptr;
}

}  // namespace

std::optional<Dpp> ParseDpp(Syntax& syntax) {
  Dpp dpp;
  if (const std::vector<int> eight = syntax.List("dpp8"); !eight.empty()) {
    for (int lane = 0; lane < kMaxLanes; ++lane) dpp.from[lane] = (lane & ~7) + eight[lane & 7];
    dpp.missing_reads_zero = true;
  } else if (const Pattern pattern = ParseRowPattern(syntax)) {
    const u64 rows = syntax.Number("row_mask").value_or(15);
    const u64 banks = syntax.Number("bank_mask").value_or(15);
    dpp.writable = 0;
    for (int lane = 0; lane < kMaxLanes; ++lane) {
      dpp.from[lane] = pattern(lane);
      dpp.writable |= (Field(rows, lane / 16, 1) & Field(banks, lane / 4 % 4, 1)) << lane;
    }
    dpp.missing_reads_zero = syntax.Flag("bound_ctrl");
  } else {
    return std::nullopt;
  }
  // Against the manuals, hardware permutes their other operand: see LLVM's pull request 216835.
  static const std::regex reversed("v_(subb?rev_(co_|nc_|u)|(lsh[lr]|ashr)rev).*");
  if (std::regex_match(std::string(syntax.mnemonic()), reversed)) {
    Syntax::Refuse("DPP on an integer instruction with reversed operands");
  }
  dpp.reads_idle_lanes = syntax.Flag("fi");
  return dpp;
}

}  // namespace ptxd::test_gpu
