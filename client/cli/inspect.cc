#include "client/cli/inspect.h"

#include "client/common/diagnostics.h"
#include "client/fatbin/elf.h"
#include "client/fatbin/linkage.h"
#include "client/fatbin/scan.h"

namespace ptxd::client {

std::optional<std::string> FindObstacle(const std::string& program, uint32_t capability) {
  const fatbin::Mapping file(program);
  if (!file.bytes().starts_with(fatbin::kElfMagic)) return std::nullopt;
  uint64_t all = 0, with_ptx = 0;
  const auto error =
      ForEachModule(fatbin::Bytes(file.bytes()), capability, [&](const fatbin::Module& module) {
        ++all;
        if (!module.parts.empty()) ++with_ptx;
      });
  if (error) return Printable(program) + ": " + error->message;
  if (all == 0) return std::nullopt;
  if (with_ptx == 0) return Printable(program) + ": " + fatbin::NoPtx().message;
  const auto runtime = fatbin::FindStaticRuntime(file.bytes());
  std::string obstacle = runtime ? DescribeObstacle(*runtime, program) : "";
  return obstacle.empty() ? std::nullopt : std::optional(std::move(obstacle));
}

}  // namespace ptxd::client
