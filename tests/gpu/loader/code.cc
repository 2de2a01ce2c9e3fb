#include "tests/gpu/loader/code.h"

#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>

#include <map>
#include <string_view>
#include <utility>

#include "tests/gpu/machine/fault.h"

namespace ptxd::test_gpu {
namespace {

LLVMDisasmContextRef NewDisassembler(const Target& target, int wave_size) {
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUDisassembler();
  const std::string features = "+wavefrontsize" + std::to_string(wave_size);
  return LLVMCreateDisasmCPUFeatures("amdgcn-amd-amdhsa", std::string(target.name).c_str(),
                                     features.c_str(), nullptr, 0, nullptr, nullptr);
}

}  // namespace

Disassembly Disassemble(const Target& target, int wave_size, const u8* bytes, size_t size) {
  static auto& disassemblers = *new std::map<std::pair<u32, int>, LLVMDisasmContextRef>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  LLVMDisasmContextRef& disassembler = disassemblers[{target.elf_machine, wave_size}];
  if (disassembler == nullptr) disassembler = NewDisassembler(target, wave_size);
  char buffer[512] = "";
  const u32 length =
      LLVMDisasmInstruction(disassembler, const_cast<u8*>(bytes), size, 0, buffer, sizeof buffer);
  const std::string_view text = buffer;
  const size_t start = text.find_first_not_of(" \t");
  if (length == 0 || start == text.npos) return {};
  return {std::string(text.substr(start, text.find_last_not_of(" \t\n") + 1 - start)), length};
}

Code::Code(const Target& target, u64 image, u64 base, u64 size)
    : target_(target), image_(image), base_(base), size_(size / 4 * 4), slots_(size / 4 * 2) {}

Disassembly Code::Read(u64 pc, int wave_size) const {
  return Disassemble(target_, wave_size, PointerTo(pc), base_ + size_ - pc);
}

const Code::Decoded& Code::Decode(u64 pc, int wave_size) {
  const Disassembly read = Read(pc, wave_size);
  if (read.bytes == 0) throw Fault(Fault::kInstruction, "unknown instruction");
  Instruction instruction = Isa::For(target_).Bind(read.text, *PointerTo<u32>(pc));
  const std::lock_guard lock(mutex_);
  const Decoded& decoded = decoded_.emplace_back(Decoded{
      std::move(instruction), Counting(target_, read.text, *PointerTo<u32>(pc)), read.bytes});
  Slot(pc, wave_size).store(&decoded, std::memory_order_release);
  return decoded;
}

std::string Code::Describe(u64 pc, int wave_size) const {
  const Disassembly read = Read(pc, wave_size);
  return Hex(pc - image_) + " '" +
         (read.bytes != 0 ? read.text : ".long " + Hex(*PointerTo<u32>(pc))) + "'";
}

}  // namespace ptxd::test_gpu
