// Recognises a copy of the static CUDA runtime by the public names in a file's symbol table.
#pragma once

#include <string_view>

#include "client/fatbin/elf_view.h"

namespace ptxd::loader {

// Visits each function that is named like the runtime's and that other files cannot bind to. One
// that they can bind to belongs to a shared runtime, or to a tool that wraps one.
void ForEachRuntimeFunction(const fatbin::SymbolTable& table, const auto& visit) {
  for (const Elf64_Sym& symbol : table.entries) {
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
    if (ELF64_ST_BIND(symbol.st_info) != STB_LOCAL && symbol.st_other == STV_DEFAULT) continue;
    const char* name = table.Name(symbol);
    const char* rest = name[0] == '_' && name[1] == '_' ? name + 2 : name;
    if (rest[0] == 'c' && rest[1] == 'u' && rest[2] == 'd' && rest[3] == 'a') visit(name, symbol);
  }
}

// Tells the runtime's major version from the names that it is shown.
class RuntimeVersion {
 public:
  void See(std::string_view name) {
    registers_ |= name == "__cudaRegisterFatBinary";
    since_11_ |= name == "cudaCtxResetPersistingL2Cache";
    only_in_12_ |= name == "cudaGetDeviceProperties_v2";
    gone_in_13_ |= name == "cudaThreadSynchronize";
  }

  // Zero if there is no runtime, and 10 for any before 11.
  int major() const {
    if (!registers_) return 0;
    if (only_in_12_) return 12;
    if (!gone_in_13_) return 13;
    return since_11_ ? 11 : 10;
  }

 private:
  bool registers_ = false;
  bool since_11_ = false;
  bool only_in_12_ = false;
  bool gone_in_13_ = false;
};

inline constexpr int kOldestRuntime = 11;

// Ours that takes its place. It has CUDA 11's functions as NAME_v11 where they differ from 12's.
constexpr std::string_view RuntimeFile(int major) {
  return major == 13 ? "libcudart.so.13" : "libcudart.so.12";
}

}  // namespace ptxd::loader
