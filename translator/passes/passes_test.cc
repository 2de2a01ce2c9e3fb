// Each pass on small IR. tests/execution runs what they make.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Support/SourceMgr.h>

#include <string>

#include "proto/target.h"
#include "translator/backend/machine.h"
#include "translator/passes/endings.h"
#include "translator/passes/equal_edges.h"
#include "translator/passes/fresh_loads.h"
#include "translator/passes/hazards.h"
#include "translator/passes/inline_sites.h"
#include "translator/passes/loop_exits.h"
#include "translator/passes/markers.h"
#include "translator/passes/pressure.h"
#include "translator/passes/regions.h"
#include "translator/passes/scheduler.h"
#include "translator/passes/single_calls.h"
#include "translator/passes/stack_guard.h"
#include "translator/passes/twins.h"

namespace ptxd::passes {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string kShuffle = "\ncall void @ptxd.mark.warp.shuffle(i32 -1, i1 false)\n";
const std::string kVote = "\ncall void @ptxd.mark.warp.vote(i32 -1, i1 false)\n";
const std::string kAligned = "\ncall void @ptxd.mark.warp.aligned(i32 -1, i1 true)\n";
const std::string kBarrier = "\ncall void @ptxd.mark.block.plain(i32 -1, i1 true)\n";
const std::string kStore = "\nstore i32 0, ptr addrspace(1) %p\n";
const std::string kSpin = R"(br label %spin
spin: %old = atomicrmw xchg ptr addrspace(1) %p, i32 1 monotonic
  %seen = call i32 @ptxd.mark.poll.i32(i32 %old)
  %free = icmp eq i32 %seen, 0
  br i1 %free, label %held, label %spin
held: )";

std::string IfElse(const std::string& condition, const std::string& first,
                   const std::string& second) {
  return "br i1 " + condition + ", label %a, label %b\na: " + first +
         " br label %join\nb: " + second + " br label %join\njoin: ";
}

class PassesTest : public testing::Test {
 protected:
  // The body may branch on %lane, %warp or %block, which differ between those.
  llvm::Module& Parse(const std::string& body, const std::string& functions = "") {
    llvm::SMDiagnostic error;
    module_ = llvm::parseAssemblyString(R"(target triple = "amdgcn-amd-amdhsa"
target datalayout = "A5"
declare i32 @ptxd.mark.poll.i32(i32)
declare i1 @ptxd.mark.same.i1(i1)
declare void @ptxd.mark.warp.shuffle(i32, i1) convergent
declare void @ptxd.mark.warp.vote(i32, i1) convergent
declare void @ptxd.mark.warp.aligned(i32, i1) convergent
declare void @ptxd.mark.block.plain(i32, i1) convergent
define amdgpu_kernel void @k(ptr addrspace(1) %p, i1 %block, ptr %f) {
entry: %t = call i32 @llvm.amdgcn.workitem.id.x()
  %lane = trunc i32 %t to i1
  %warp = call i1 @ptxd.mark.same.i1(i1 %lane)
)" + body + "\nret void }\n" + functions,
                                        error, context_);
    if (module_ == nullptr) llvm::report_fatal_error(error.getMessage() + error.getLineContents());
    return *module_;
  }

  Hazards Find(bool two_warps = true) {
    return FindHazards(*module_, two_warps, backend::MachineFor(*FindTarget("gfx942")));
  }

  std::string Verdict(const std::string& body, const std::string& functions = "") {
    Parse(body, functions);
    const Hazards hazards = Find();
    if (hazards.forks.empty()) return "none";
    return hazards.has_only_endings ? "ending" : hazards.within_warp ? "warp" : "wave";
  }

  std::string Text() const {
    std::string text;
    llvm::raw_string_ostream stream(text);
    EXPECT_FALSE(llvm::verifyModule(*module_, &stream)) << text;
    stream << *module_;
    return text;
  }

  llvm::LLVMContext context_;
  std::unique_ptr<llvm::Module> module_;
};

TEST_F(PassesTest, CollectivesAreHazardsOnlyWhereTheyMayMeetAnother) {
  EXPECT_EQ(Verdict(IfElse("%lane", kShuffle, kShuffle)), "warp");
  EXPECT_EQ(Verdict(IfElse("%lane", kShuffle, "") + kShuffle), "warp");
  EXPECT_EQ(Verdict(IfElse("%warp", kShuffle, kShuffle)), "none");
  EXPECT_EQ(Verdict(IfElse("%lane", kShuffle, kVote)), "none");
  EXPECT_EQ(Verdict(IfElse("%lane", kStore, "") + kShuffle), "none");
  EXPECT_EQ(Verdict(IfElse("%lane", kShuffle, "") + kBarrier + kShuffle), "none");
  EXPECT_EQ(Verdict(IfElse("%lane", kAligned + kShuffle, "") + kShuffle), "none");
}

TEST_F(PassesTest, LanesMayMeetInDifferentRounds) {
  const auto loop = [](const std::string& condition) {
    return "br label %loop\nloop: " + IfElse(condition, kShuffle, "") +
           "br i1 %block, label %loop, label %end\nend:";
  };
  EXPECT_EQ(Verdict(loop("%lane")), "warp");
  EXPECT_EQ(Verdict(loop("%block")), "none");
}

TEST_F(PassesTest, AnEarlyReturnHidesNoJoin) {
  EXPECT_EQ(Verdict(IfElse("%lane", "br i1 %block, label %out, label %on\nout: ret void\non:", "") +
                    kShuffle),
            "none");
}

TEST_F(PassesTest, WarpsMayReachABarrierApart) {
  EXPECT_EQ(Verdict(IfElse("%lane", kBarrier, kBarrier)), "wave");
  EXPECT_TRUE(Find(/*two_warps=*/false).forks.empty());
  EXPECT_EQ(Verdict(IfElse("%block", kBarrier, kBarrier)), "none");
}

TEST_F(PassesTest, AWaitIsAHazardIfAnotherLaneHasAWriteAhead) {
  EXPECT_NE(Verdict(kSpin + kStore), "none");
  EXPECT_EQ(Verdict(kSpin + kStore + kBarrier), "warp");
  EXPECT_EQ(Verdict(kStore + kSpin + kBarrier + kStore), "none");
}

TEST_F(PassesTest, OnlyAPollThatMayDecideTheEndMakesAWait) {
  const auto waits = [&](const std::string& expected, const std::string& condition) {
    Parse(R"(br label %loop
loop: %last = phi i32 [0, %entry], [%seen, %loop]
  %pair = cmpxchg ptr addrspace(1) %p, i32 )" +
          expected + R"(, i32 %t monotonic monotonic
  %old = extractvalue {i32, i1} %pair, 0
  %seen = call i32 @ptxd.mark.poll.i32(i32 %old)
  %failed = icmp ne i32 %seen, )" +
          expected + "\nbr i1 " + condition + ", label %loop, label %end\nend:");
    return FindWaits(Calls(*module_)).size();
  };
  EXPECT_EQ(waits("0", "%failed"), 1);
  EXPECT_EQ(waits("%last", "%failed"), 0);
  EXPECT_EQ(waits("0", "%lane"), 0);
}

TEST_F(PassesTest, AThreadThatWritesAndEndsGoesFirst) {
  ASSERT_EQ(
      Verdict("br i1 %lane, label %out, label %on\nout:" + kStore + "ret void\non:" + kBarrier),
      "ending");
  ASSERT_TRUE(RunEndingsFirst(Find().endings));
  EXPECT_THAT(Text(), HasSubstr("store"));
  EXPECT_TRUE(Find().forks.empty());
}

TEST_F(PassesTest, AnEndingWithACollectiveIsNotCopied) {
  const std::string ending = "%v = call i32 @llvm.amdgcn.ds.swizzle(i32 %t, i32 0)" + kStore;
  ASSERT_EQ(
      Verdict("br i1 %lane, label %out, label %on\nout:" + ending + "ret void\non:" + kBarrier),
      "ending");
  EXPECT_FALSE(RunEndingsFirst(Find().endings));
}

TEST_F(PassesTest, EqualEdgesDoNotMakeABranchDiverge) {
  ASSERT_EQ(Verdict(R"(br i1 %block, label %fork, label %test
fork: br i1 %lane, label %side, label %test
side: br label %test
test: %goes = phi i1 [false, %entry], [true, %fork], [true, %side]
)" + IfElse("%goes", kShuffle, kShuffle)),
            "warp");
  JoinEqualEdges(*module_);
  EXPECT_TRUE(Find().forks.empty());
}

TEST_F(PassesTest, ABranchOnTheExitThatALaneTookDiverges) {
  Parse(R"(br label %loop
loop: br i1 %block, label %left, label %latch
latch: br i1 %lane, label %left, label %loop
left: %goes = phi i1 [false, %loop], [true, %latch]
)" + IfElse("%goes", kShuffle, kShuffle));
  SplitLoopExits(*module_->getFunction("k"));
  EXPECT_TRUE(Find().within_warp);
}

TEST_F(PassesTest, TheSchedulerLeavesOneLoop) {
  const std::string site = "call {} @ptxd.mark.warp.whole(i32 -1, i1 false)\n";
  llvm::Module& module = Parse(kSpin + kStore + IfElse("%lane", site, site),
                               "define {} @ptxd.mark.warp.whole(i32, i1) { ret {} poison }");
  ASSERT_TRUE(ScheduleLanes(Find(), 64));
  llvm::CycleInfo cycles;
  cycles.compute(*module.getFunction("k"));
  ASSERT_EQ(llvm::range_size(cycles.toplevel_cycles()), 1);
  EXPECT_EQ((*cycles.toplevel_begin())->getNumChildren(), 0);
  // One in each place, and one where they meet.
  EXPECT_EQ(module.getFunction("ptxd.mark.warp.whole")->getNumUses(), 3);
  RemoveMarkers(module);
  EXPECT_THAT(Text(), Not(HasSubstr("ptxd.mark")));
}

const std::string kRecursive = "define internal void @again(i1 %more) {" + kShuffle + R"(
  br i1 %more, label %on, label %out
on: call void @again(i1 false)
  br label %out
out: ret void })";

TEST_F(PassesTest, ARecursionIsRefusedOnlyIfLanesMayPartInIt) {
  EXPECT_EQ(Verdict("call void @again(i1 %block)", kRecursive), "none");
  EXPECT_EQ(Verdict("call void @again(i1 %lane)", kRecursive), "warp");
  EXPECT_FALSE(ScheduleLanes(Find(), 32));
}

TEST_F(PassesTest, WhatReachesASiteIsInlined) {
  llvm::Module& module = Parse("call void %f()\ncall void @again(i1 true)", kRecursive + R"(
@table = global [2 x ptr] [ptr @outer, ptr @plain]
define internal void @plain() { ret void }
define internal void @outer() { call void @inner() ret void }
define internal void @inner() {)" + kShuffle + "ret void }");
  InlineSites(module);
  for (const std::string name : {"plain", "outer", "inner", "again"}) {
    EXPECT_EQ(module.getFunction(name)->hasFnAttribute(llvm::Attribute::AlwaysInline),
              name == "outer" || name == "inner");
  }
  EXPECT_THAT(Text(), testing::AllOf(HasSubstr("call void @outer()"),
                                     Not(HasSubstr("call void @plain()"))));
}

TEST_F(PassesTest, AChainOfSingleCallsIsInlined) {
  InlineSingleCalls(Parse("call void @first()", R"(
define internal void @first() { call void @second() ret void }
define internal void @second() { call void @twice() call void @twice() ret void }
define internal void @twice() { ret void })"));
  EXPECT_THAT(Text(), testing::AllOf(Not(HasSubstr("@first")), Not(HasSubstr("@second")),
                                     HasSubstr("call void @twice")));
}

TEST_F(PassesTest, ATwinTakesItsIdFromTheOtherHalf) {
  AddTwins(Parse(""));
  EXPECT_THAT(Text(), Not(HasSubstr("bpermute")));
  module_->getFunction("k")->addFnAttr(kNeedsWholeWaves);
  AddTwins(*module_);
  EXPECT_THAT(Text(), HasSubstr("init.whole.wave"));
  const llvm::User* read = module_->getFunction("llvm.amdgcn.workitem.id.x")->user_back();
  EXPECT_EQ(llvm::cast<llvm::CallInst>(read->user_back())->getCalledFunction()->getName(),
            "llvm.amdgcn.ds.bpermute");
}

TEST_F(PassesTest, OnlyCallsOfUnknownDepthCheckTheStack) {
  GuardStack(Parse("call void @leaf()", "define internal void @leaf() { ret void }"),
             KnownTargets()[0]);
  EXPECT_THAT(Text(), Not(HasSubstr("llvm.trap")));
  GuardStack(Parse("call void @again(i1 true)", kRecursive), KnownTargets()[0]);
  EXPECT_THAT(Text(), HasSubstr("again.private_seg_size"));
  EXPECT_EQ(module_->getFunction("llvm.trap")->getNumUses(), 2);
}

TEST_F(PassesTest, AnAcquireLooksLikeAStore) {
  KeepLoadsFresh(Parse("fence release\nfence syncscope(\"wavefront\") acquire"));
  EXPECT_THAT(Text(), Not(HasSubstr("~{memory}")));
  KeepLoadsFresh(Parse("fence acquire"));
  EXPECT_THAT(Text(), HasSubstr("~{memory}"));
}

TEST_F(PassesTest, OnlyFarTooManyLiveValuesAreSpilled) {
  const auto slots = [&](int count) {
    std::string loads;
    std::string stores;
    for (int i = 0; i < count; ++i) {
      loads += "%v" + std::to_string(i) + " = load volatile i32, ptr addrspace(1) %p\n";
      stores += "store volatile i32 %v" + std::to_string(i) + ", ptr addrspace(1) %p\n";
    }
    BoundPressure(Parse(loads + "call void @llvm.amdgcn.sched.barrier(i32 0)\n" + stores),
                  *FindTarget("gfx942"));
    Text();
    return llvm::count_if(module_->getFunction("k")->getEntryBlock(),
                          llvm::IsaPred<llvm::AllocaInst>);
  };
  EXPECT_EQ(slots(150), 0);
  EXPECT_EQ(slots(400), 400 - 96);
}

TEST_F(PassesTest, OnlyALongBlockIsCutForTheMachineScheduler) {
  BoundSchedulingRegions(Parse(kStore));
  EXPECT_THAT(Text(), Not(HasSubstr("sched.barrier")));
  std::string stores;
  for (int i = 0; i < 600; ++i) stores += kStore;
  BoundSchedulingRegions(Parse(stores));
  EXPECT_EQ(module_->getFunction("llvm.amdgcn.sched.barrier")->getNumUses(), 2);
}

}  // namespace
}  // namespace ptxd::passes
