// The mends for faults that take a rare choice of registers, on machine code that has it.
#include "translator/backend/mends/machine_code.h"

#include <gtest/gtest.h>
#include <llvm/CodeGen/MIRParser/MIRParser.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/MemoryBuffer.h>

#include <functional>
#include <string>

#include "translator/backend/machine.h"

namespace ptxd::backend::mends {
namespace {

using llvm::MachineBasicBlock;

void Mend(void (*mend)(llvm::MachineFunction&, const Target&), const std::string& body,
          const std::function<void(MachineBasicBlock&)>& check) {
  const Target& target = *FindTarget("gfx942");
  llvm::LLVMContext context;
  const auto parser = llvm::createMIRParser(
      llvm::MemoryBuffer::getMemBufferCopy("---\nname: k\nbody: |\n  bb.0:" + body + "\n...\n"),
      context);
  const auto module = parser->parseIRModule();
  llvm::MachineModuleInfo code(&MachineFor(target));
  ASSERT_FALSE(parser->parseMachineFunctions(*module, code));
  llvm::MachineFunction& function = *code.getMachineFunction(*module->getFunction("k"));
  mend(function, target);
  check(function.front());
}

int PlaceOfSpills(MachineBasicBlock& block) {
  return std::distance(block.begin(), block.SkipPHIsAndLabels(block.begin()));
}

TEST(MachineCodeTest, SpillsComeAfterTheLanesOfAJoinAreOn) {
  Mend(ExtendPrologues, R"(
    $sgpr8 = S_MOV_B32 1234
    $sgpr6_sgpr7 = COPY $sgpr2_sgpr3
    $exec = S_OR_B64 $exec, $sgpr6_sgpr7, implicit-def $scc
    $sgpr9 = S_MOV_B32 1)",
       [](MachineBasicBlock& block) { EXPECT_EQ(PlaceOfSpills(block), 3); });
}

TEST(MachineCodeTest, AndBeforeThoseOfABranchAreOff) {
  Mend(ExtendPrologues, R"(
    $sgpr8 = S_MOV_B32 1234
    $sgpr0_sgpr1 = S_AND_SAVEEXEC_B64 $vcc, implicit-def $exec, implicit-def $scc, implicit $exec)",
       [](MachineBasicBlock& block) { EXPECT_EQ(PlaceOfSpills(block), 0); });
}

TEST(MachineCodeTest, OnlyAScalarLoadThatMayCrossAPageKeepsItsAddress) {
  Mend(MendOperands, R"(
    %0:sreg_64_xexec = S_LOAD_DWORDX2_IMM $sgpr0_sgpr1, 4, 0 :: (load (s64), align 4)
    %1:sreg_64_xexec = S_LOAD_DWORDX2_IMM $sgpr0_sgpr1, 8, 0 :: (load (s64), align 8))",
       [](MachineBasicBlock& block) {
         EXPECT_TRUE(block.front().getOperand(0).isEarlyClobber());
         EXPECT_FALSE(block.back().getOperand(0).isEarlyClobber());
       });
}

}  // namespace
}  // namespace ptxd::backend::mends
