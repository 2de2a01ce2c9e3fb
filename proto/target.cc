#include "proto/target.h"

#include <algorithm>
#include <array>

namespace ptxd {
namespace {

constexpr auto kTargets = std::to_array<Target>({
    {"gfx906", Family::kGcn5},   {"gfx908", Family::kCdna1},  {"gfx90a", Family::kCdna2},
    {"gfx942", Family::kCdna3},  {"gfx1010", Family::kRdna1}, {"gfx1011", Family::kRdna1},
    {"gfx1012", Family::kRdna1}, {"gfx1013", Family::kRdna1}, {"gfx1030", Family::kRdna2},
    {"gfx1031", Family::kRdna2}, {"gfx1032", Family::kRdna2}, {"gfx1033", Family::kRdna2},
    {"gfx1034", Family::kRdna2}, {"gfx1035", Family::kRdna2}, {"gfx1036", Family::kRdna2},
    {"gfx1100", Family::kRdna3}, {"gfx1101", Family::kRdna3}, {"gfx1102", Family::kRdna3},
    {"gfx1103", Family::kRdna3}, {"gfx1150", Family::kRdna3}, {"gfx1151", Family::kRdna3},
    {"gfx1152", Family::kRdna3}, {"gfx1200", Family::kRdna4}, {"gfx1201", Family::kRdna4},
});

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
