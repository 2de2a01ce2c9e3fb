#include "translator/backend/mends/machine_code.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/CodeGen/MachineInstrBuilder.h>
#include <llvm/CodeGen/MachineRegisterInfo.h>
#include <llvm/CodeGen/TargetInstrInfo.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/Support/Regex.h>

#include <array>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

namespace ptxd::backend::mends {
namespace {

using llvm::MachineInstr;
using llvm::MachineOperand;
using llvm::Register;
using llvm::StringRef;
namespace opcode = llvm::TargetOpcode;

// LLVM does not install the header with AMDGPU's numbers, so this goes by names.
class Editor {
 public:
  explicit Editor(llvm::MachineFunction& function)
      : instructions(*function.getSubtarget().getInstrInfo()),
        names(*function.getSubtarget().getRegisterInfo()),
        registers(function.getRegInfo()) {}

  StringRef NameOf(const MachineInstr& instruction) const {
    return instructions.getName(instruction.getOpcode());
  }

  unsigned Opcode(StringRef name) const {
    static llvm::StringMap<unsigned> known;
    unsigned& number = known[name];
    while (instructions.getName(number) != name) ++number;
    return number;
  }

  // Of a pair of registers.
  unsigned Half(bool upper) const {
    unsigned index = 1;
    while (StringRef(names.getSubRegIndexName(index)) != (upper ? "sub1" : "sub0")) ++index;
    return index;
  }

  llvm::MachineInstrBuilder Before(MachineInstr& place, unsigned code) const {
    return llvm::BuildMI(*place.getParent(), place, {}, instructions.get(code));
  }
  llvm::MachineInstrBuilder After(MachineInstr& place, unsigned code) const {
    return llvm::BuildMI(*place.getParent(), std::next(llvm::MachineBasicBlock::iterator(place)),
                         {}, instructions.get(code));
  }

  // A new pair like the user's result, of parts of `source`. A missing part is undefined.
  Register MakePair(MachineInstr& user, Register source, unsigned low,
                    std::optional<unsigned> high) const {
    const Register pair = registers.cloneVirtualRegister(user.getOperand(0).getReg());
    Before(user, opcode::REG_SEQUENCE)
        .addDef(pair)
        .addReg(source, {}, low)
        .addImm(Half(false))
        .addReg(source, llvm::getUndefRegState(!high), high.value_or(low))
        .addImm(Half(true));
    registers.clearKillFlags(source);
    return pair;
  }

  const llvm::TargetInstrInfo& instructions;
  const llvm::TargetRegisterInfo& names;
  llvm::MachineRegisterInfo& registers;
};

std::vector<MachineInstr*> OrsOf(llvm::MachineFunction& function) {
  const Editor e(function);
  const std::array codes = {e.Opcode("V_OR_B32_e32"), e.Opcode("V_OR_B32_e64"),
                            e.Opcode("S_OR_B32")};
  std::vector<MachineInstr*> ors;
  for (llvm::MachineBasicBlock& block : function) {
    for (MachineInstr& instruction : block) {
      if (llvm::is_contained(codes, instruction.getOpcode())) ors.push_back(&instruction);
    }
  }
  return ors;
}

// A scalar load that crosses a page may be run again, so it must not overwrite its address. LLVM
// misses some that it has merged (#219886).
void KeepAddress(const Editor& e, MachineInstr& load) {
  const uint64_t bits = e.names.getRegSizeInBits(load.getOperand(0).getReg(), e.registers);
  if (load.hasOneMemOperand() && 8 * load.memoperands()[0]->getAlign().value() < bits)
    load.getOperand(0).setIsEarlyClobber();
}

// The operations of a reduction, on registers that nothing will be folded into.
bool TakesDppSafely(const Editor& e, const MachineInstr& user) {
  static const llvm::Regex reductions("^V_((ADD|MIN|MAX)_[FIU]32|(AND|OR|XOR)_B32)_e(32|64)$");
  return reductions.match(e.NameOf(user)) &&
         llvm::all_of(user.explicit_uses(), [&](const MachineOperand& operand) {
           if (!operand.isReg()) return operand.isImm() && operand.getImm() == 0;
           const MachineInstr* source = e.registers.getUniqueVRegDef(operand.getReg());
           return source != nullptr && !source->isMoveImmediate() && !source->isCopy();
         });
}

// On gfx9 the amount of a 64-bit shift must not be in the wave's last register, which LLVM knows
// only of gfx90a (#183839). This puts it in the lower half of a pair.
void WidenShiftAmount(const Editor& e, MachineInstr& shift) {
  MachineOperand& amount = shift.getOperand(1);
  if (!amount.isReg() || !amount.getReg().isVirtual() ||
      StringRef(e.names.getRegClassName(e.registers.getRegClass(amount.getReg()))).starts_with("S"))
    return;
  const Register pair = e.MakePair(shift, amount.getReg(), amount.getSubReg(), std::nullopt);
  amount.setReg(pair);
  amount.setSubReg(e.Half(false));
  shift.addOperand(MachineOperand::CreateReg(pair, /*isDef=*/false, /*isImp=*/true));
}

// By register, its part, and whether both halves are needed.
using SwappedPairs = std::map<std::tuple<unsigned, unsigned, bool>, Register>;

// gfx950 at times leaves out the low product if that takes a high half (pull request 2459 of
// rocMLIR). This swaps the halves first.
void TakeLowHalves(const Editor& e, MachineInstr& fma, SwappedPairs& swapped) {
  constexpr int64_t kLowTakesHigh = 4;
  constexpr int64_t kHighTakesHigh = 8;
  for (const unsigned i : {2, 4, 6}) {
    MachineOperand& modifiers = fma.getOperand(i - 1);
    MachineOperand& source = fma.getOperand(i);
    if ((modifiers.getImm() & kLowTakesHigh) == 0 || !source.isReg()) continue;
    const bool needs_both = (modifiers.getImm() & kHighTakesHigh) == 0;
    const auto half = [&](bool upper) {
      return e.names.composeSubRegIndices(source.getSubReg(), e.Half(upper));
    };
    Register& pair = swapped[{source.getReg().id(), source.getSubReg(), needs_both}];
    if (!pair)
      pair = e.MakePair(fma, source.getReg(), half(true),
                        needs_both ? std::optional(half(false)) : std::nullopt);
    source.ChangeToRegister(pair, /*isDef=*/false);
    modifiers.setImm(modifiers.getImm() ^ (kLowTakesHigh | kHighTakesHigh));
  }
}

// By the manual it writes 16 bits, and LLVM takes the rest for zero.
void ClearUpperHalf(const Editor& e, MachineInstr& pack) {
  const Register result = pack.getOperand(0).getReg();
  const Register raw = e.registers.cloneVirtualRegister(result);
  pack.getOperand(0).setReg(raw);
  e.After(pack, e.Opcode("V_AND_B32_e32")).addDef(result).addImm(0xffff).addReg(raw);
}

// Of the vector registers that are its first and second source: 0 or 1, or -1 for anything else.
std::array<int, 2> Parities(const Editor& e, const MachineInstr& instruction) {
  std::array<int, 2> parities = {-1, -1};
  const StringRef name = e.NameOf(instruction);
  if (!name.starts_with("V_") ||
      !(name.ends_with("_e32") || name.starts_with("V_FMAAK") || name.starts_with("V_FMAMK")))
    return parities;
  for (const auto [parity, operand] : llvm::zip(parities, instruction.explicit_uses())) {
    if (operand.isReg() && StringRef(e.names.getName(operand.getReg())).starts_with("VGPR"))
      parity = e.names.getEncodingValue(operand.getReg()) % 2;
  }
  return parities;
}

// Without the suffixes for its kinds of registers. Empty for any other instruction.
StringRef MfmaOf(const Editor& e, const MachineInstr& instruction) {
  const StringRef name = e.NameOf(instruction);
  return name.starts_with("V_MFMA_") ? name.take_until(llvm::isLower) : "";
}

// Sums are forwarded only to an MFMA of the same kind, and LLVM waits for none (#218363).
void SeparateMfmas(const Editor& e, llvm::MachineFunction& function) {
  constexpr int kWaits = 16;
  std::set<StringRef> kinds;
  for (const llvm::MachineBasicBlock& block : function) {
    for (const MachineInstr& instruction : block) {
      if (const StringRef kind = MfmaOf(e, instruction); !kind.empty()) kinds.insert(kind);
    }
  }
  if (kinds.size() < 2) return;
  for (llvm::MachineBasicBlock& block : function) {
    // The kind that may still be running. Any may at the start of a block.
    StringRef running = "?";
    int left = kWaits;
    for (MachineInstr& instruction : block) {
      const StringRef kind = MfmaOf(e, instruction);
      if (kind.empty()) {
        left -= StringRef("VSDG").contains(e.NameOf(instruction)[0]) &&
                !instruction.isMetaInstruction();
        continue;
      }
      if (left > 0 && kind != running) e.Before(instruction, e.Opcode("S_NOP")).addImm(left - 1);
      running = kind;
      left = kWaits;
    }
  }
}

}  // namespace

// LLVM folds `x | -1` into x (#189655). It folds no instruction that has a second result.
void ShieldOrs(llvm::MachineFunction& function, const Target& /*target*/) {
  for (MachineInstr* instruction : OrsOf(function)) {
    const Register result = instruction->getOperand(0).getReg();
    if (!result.isVirtual()) continue;
    instruction->addOperand(MachineOperand::CreateReg(
        function.getRegInfo().cloneVirtualRegister(result), /*isDef=*/true, /*isImp=*/true));
  }
}

// It also folds `x | 0`, which the shield has kept LLVM from.
void UnshieldOrs(llvm::MachineFunction& function, const Target& /*target*/) {
  const Editor e(function);
  for (MachineInstr* instruction : OrsOf(function)) {
    const unsigned last = instruction->getNumOperands() - 1;
    if (!instruction->getOperand(last).getReg().isVirtual()) continue;
    instruction->removeOperand(last);
    for (const unsigned i : {1, 2}) {
      const MachineOperand& zero = instruction->getOperand(i);
      const MachineOperand& other = instruction->getOperand(3 - i);
      if (!zero.isImm() || zero.getImm() != 0 || !other.isReg() ||
          !instruction->allImplicitDefsAreDead())
        continue;
      e.Before(*instruction, opcode::COPY).add(instruction->getOperand(0)).add(other);
      instruction->eraseFromParent();
      break;
    }
  }
}

// LLVM folds one into 64-bit instructions, which have no DPP (#222216); into reversed ones, where
// the hardware permutes the other operand (#216835); and into ones that it then commutes (#218393).
void FenceDppMoves(llvm::MachineFunction& function, const Target& /*target*/) {
  const Editor e(function);
  const unsigned dpp = e.Opcode("V_MOV_B32_dpp");
  for (llvm::MachineBasicBlock& block : function) {
    for (MachineInstr& move : block) {
      if (move.getOpcode() != dpp) continue;
      const Register moved = move.getOperand(0).getReg();
      const auto is_safe = [&](const MachineInstr& user) { return TakesDppSafely(e, user); };
      if (llvm::all_of(e.registers.use_instructions(moved), is_safe)) continue;
      // A move is folded into all its users or none, and this one is deleted later.
      e.After(move, opcode::COPY).addDef(e.registers.cloneVirtualRegister(moved)).addReg(moved);
    }
  }
}

void MendOperands(llvm::MachineFunction& function, const Target& target) {
  const Editor e(function);
  const std::array shifts = {e.Opcode("V_LSHLREV_B64_e64"), e.Opcode("V_LSHRREV_B64_e64"),
                             e.Opcode("V_ASHRREV_I64_e64")};
  const std::array packs = {e.Opcode("V_ASHR_PK_I8_I32_e64"), e.Opcode("V_ASHR_PK_U8_I32_e64")};
  const unsigned fma = e.Opcode("V_PK_FMA_F32");
  const bool may_replay = function.getSubtarget().checkFeatures("+xnack-support");
  for (llvm::MachineBasicBlock& block : function) {
    SwappedPairs swapped;
    for (MachineInstr& instruction : block) {
      const unsigned code = instruction.getOpcode();
      if (target.misreads_last_shift_amount && llvm::is_contained(shifts, code))
        WidenShiftAmount(e, instruction);
      if (llvm::is_contained(packs, code)) ClearUpperHalf(e, instruction);
      if (may_replay && e.NameOf(instruction).starts_with("S_LOAD_DWORDX"))
        KeepAddress(e, instruction);
      if (code == fma && target.misreads_packed_halves) TakeLowHalves(e, instruction, swapped);
    }
  }
}

// Where paths join, spills must come after the lanes are turned on again. They come before that if
// a scalar value is made again there (#222368), unless that too seems to set the mask.
void ExtendPrologues(llvm::MachineFunction& function, const Target& /*target*/) {
  const Editor e(function);
  const auto restores_mask = [&](const MachineInstr& instruction) {
    return e.NameOf(instruction).starts_with("S_OR_") && instruction.getOperand(1).isReg() &&
           e.instructions.isBasicBlockPrologue(instruction);
  };
  const auto is_scalar = [&](const MachineInstr& instruction) {
    return e.NameOf(instruction).starts_with("S_") ||
           (instruction.isCopy() && instruction.getOperand(0).getReg().isPhysical()) ||
           instruction.isMetaInstruction() || e.instructions.isBasicBlockPrologue(instruction);
  };
  for (llvm::MachineBasicBlock& block : function) {
    const auto restore = llvm::find_if(block, [&](const MachineInstr& instruction) {
      return restores_mask(instruction) || !is_scalar(instruction);
    });
    if (restore == block.end() || !restores_mask(*restore)) continue;
    const auto mask = llvm::find_if(restore->all_defs(), [&](const MachineOperand& result) {
      return StringRef(e.names.getName(result.getReg())).starts_with("EXEC");
    });
    if (mask == restore->all_defs().end()) continue;
    for (MachineInstr& instruction : llvm::make_range(block.begin(), restore)) {
      if (e.instructions.isBasicBlockPrologue(instruction)) continue;
      if (instruction.isCopy()) {
        instruction.setFlag(MachineInstr::LRSplit);
      } else {
        instruction.addOperand(
            MachineOperand::CreateReg(mask->getReg(), /*isDef=*/true, /*isImp=*/true));
      }
    }
  }
}

// On gfx11 a pair may not wait for a source if both halves take it from even registers, or both
// from odd ones (#220348). Only neighbours are paired, and a KILL is no code.
void KeepPairsApart(llvm::MachineFunction& function, const Target& target) {
  if (!target.pairs_miss_interlocks) return;
  const Editor e(function);
  for (llvm::MachineBasicBlock& block : function) {
    std::array<int, 2> last = {-1, -1};
    for (MachineInstr& instruction : block) {
      const std::array<int, 2> own = Parities(e, instruction);
      if ((own[0] >= 0 && own[0] == last[0]) || (own[1] >= 0 && own[1] == last[1]))
        e.Before(instruction, opcode::KILL);
      last = own;
    }
  }
}

// A fence's wait is dropped if nothing is pending when LLVM first meets it, though a loop may come
// round with more (#220357). This keeps the first of each kind in a block. We sample no images.
void HardenWaits(llvm::MachineFunction& function, const Target& /*target*/) {
  const Editor e(function);
  std::set<const llvm::MachineBasicBlock*> earlier;
  bool may_follow_loop = false;
  for (llvm::MachineBasicBlock& block : function) {
    may_follow_loop |= !llvm::all_of(block.predecessors(),
                                     [&](const auto* from) { return earlier.contains(from); });
    earlier.insert(&block);
    if (!may_follow_loop) continue;
    std::set<std::pair<unsigned, int64_t>> kept;
    for (MachineInstr& wait : block) {
      StringRef name = e.NameOf(wait);
      if (!name.consume_back("_soft") || name == "S_WAIT_SAMPLECNT" || name == "S_WAIT_BVHCNT")
        continue;
      const int64_t counts = wait.getOperand(wait.getNumExplicitOperands() - 1).getImm();
      if (kept.emplace(wait.getOpcode(), counts).second)
        wait.setDesc(e.instructions.get(e.Opcode(name)));
    }
  }
}

void MendSequences(llvm::MachineFunction& function, const Target& target) {
  // In gfx9's encoding, vmcnt(0) and nothing else.
  constexpr int64_t kAllVectorMemory = 0x0f70;
  const Editor e(function);
  const unsigned write_back = e.Opcode("BUFFER_WBL2");
  const std::array masks = {e.Opcode("S_AND_B32"), e.Opcode("S_AND_B64"), e.Opcode("S_ANDN2_B32"),
                            e.Opcode("S_ANDN2_B64")};
  for (llvm::MachineBasicBlock& block : function) {
    for (MachineInstr& instruction : block) {
      // LLVM drops a release's wait for it if nothing else is pending (#178316).
      if (instruction.getOpcode() == write_back)
        e.After(instruction, e.Opcode("S_WAITCNT")).addImm(kAllVectorMemory);
      // A peephole deletes the mask of a branch's condition though its SCC is used (#215829). It
      // does not look past another definition.
      if (llvm::is_contained(masks, instruction.getOpcode()) &&
          !instruction.getOperand(3).isDead()) {
        const Register mask = instruction.getOperand(0).getReg();
        if (StringRef(e.names.getName(mask)).starts_with("VCC"))
          e.After(instruction, opcode::KILL).addDef(mask).addReg(mask);
      }
    }
  }
  if (target.has_mfma()) SeparateMfmas(e, function);
}

}  // namespace ptxd::backend::mends
