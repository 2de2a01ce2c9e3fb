#include "tests/execution/threads/program.h"

#include <algorithm>
#include <format>
#include <memory>
#include <random>
#include <utility>

#include "tests/execution/harness.h"
#include "tests/execution/threads/steps.h"

namespace ptxd::execution::threads {
namespace {

constexpr char kRegisters[] =
    ".reg .b32 %t, %value, %epoch, %x, %m, %n<64>; .reg .b64 %memory, %a; .reg .pred %p, %q<64>; "
    "mov.u32 %t, %tid.x;\n";
constexpr char kSignature[] = "(.param .b64 result) {}(.param .b64 state, .param .b64 memory)";

struct Plan {
  enum Kind {
    kShuffle,
    kBallot,
    kSum,
    kSyncWarp,
    kHandOver,
    kExchange,
    kCount,
    kExit,
    kLoop,
    kSome,
    kAll
  };

  Kind kind = kAll;
  // Of the groups that meet, or that a condition keeps together.
  uint32_t size = kMostThreads;
  uint32_t number = 0;
  std::vector<Plan> parts;

  uint32_t rounds() const { return kind == kLoop ? 2 + number % 2 : 1; }
  uint32_t Epochs() const {
    uint32_t sum = kind == kHandOver;
    for (const Plan& part : parts) sum += part.Epochs();
    return sum * rounds();
  }
};

class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed) {}

  Program Make() {
    const Plan plan = MakePlan(Plan::kAll, kMostThreads, 0);
    Emit(plan, true);
    Add(End());
    const std::string bound = Draw(4) == 0 ? ".maxntid 128" : "";
    return {Header(80) + functions_ + ".entry k(.param .u64 memory) " + bound + " {\n" +
                kRegisters +
                "ld.param.u64 %memory, [memory]; mov.u32 %value, %t; mov.u32 %epoch, 0;\n" + text_ +
                "}\n",
            std::move(steps_), threads_, kMail + kMostThreads * (plan.Epochs() + 1)};
  }

 private:
  using Label = std::shared_ptr<size_t>;

  uint32_t Draw(uint32_t bound) { return random_() % bound; }
  uint32_t Factor() { return static_cast<uint32_t>(random_()) | 1; }

  // `group` threads are known to take the plan together.
  Plan MakePlan(Plan::Kind kind, uint32_t group, int depth) {
    Plan plan{kind, std::min(group, std::array{2U, 8U, 32U, 32U, kMostThreads}[Draw(5)]), Factor()};
    const bool needs_block = kind == Plan::kExchange || kind == Plan::kCount;
    if ((needs_block && group != kMostThreads) || (kind == Plan::kExit && !has_exits_))
      plan.kind = Plan::kShuffle;
    // Threads end in pairs, and nobody may wait for one that has.
    if (kind == Plan::kHandOver && has_exits_) plan.size = 2;
    if (kind < Plan::kLoop) return plan;
    for (uint32_t count = 1 + Draw(depth == 0 ? 4 : 2); count > 0; --count) {
      const auto part = static_cast<Plan::Kind>(Draw(depth < 2 ? Plan::kAll + 1 : Plan::kLoop));
      plan.parts.push_back(MakePlan(part, kind == Plan::kSome ? plan.size : group, depth + 1));
    }
    return plan;
  }

  void Add(Step step) {
    text_ += step.ptx + "\n";
    steps_.push_back(std::move(step));
  }

  void Do(const std::string& ptx, const std::function<void(Thread&)>& action) {
    Add({ptx, [=](Model&, Thread& thread) { return action(thread), true; }});
  }

  Label NewLabel() { return labels_.emplace_back(std::make_shared<size_t>()); }
  std::string Name(const Label& label) const {
    return std::format("L{}", std::ranges::find(labels_, label) - labels_.begin());
  }
  void Place(const Label& label) {
    *label = steps_.size();
    Add({Name(label) + ":"});
  }
  // `guard` ends in the branch's own.
  void Jump(const Label& label, const std::string& guard = "",
            const std::function<bool(Thread&)>& is_taken = nullptr) {
    Do(guard + " bra " + Name(label) + ";", [=](Thread& thread) {
      if (!is_taken || is_taken(thread)) thread.next = *label;
    });
  }
  void JumpUnless(const Condition& condition, const Label& label) {
    Jump(label, condition.Ptx() + "@!%p", [=](Thread& thread) { return !condition.Holds(thread); });
  }

  // With no `rounds`, each thread has its own number.
  void Loop(uint32_t rounds, const std::function<void()>& body) {
    const std::string counter = std::format("%n{}", nesting_++);
    Do(rounds != 0 ? std::format("mov.u32 {}, {};", counter, rounds)
                   : std::format("rem.u32 {0}, %value, 3; add.u32 {0}, {0}, 1;", counter),
       [=](Thread& thread) {
         thread.stack.push_back(rounds != 0 ? rounds : thread.value % 3 + 1);
       });
    const Label again = NewLabel();
    Place(again);
    body();
    Jump(again, std::format("sub.u32 {0}, {0}, 1; setp.ne.u32 %p, {0}, 0; @%p", counter),
         [](Thread& thread) { return --thread.stack.back() != 0; });
    Do("", [](Thread& thread) { thread.stack.pop_back(); });
    --nesting_;
  }

  // Work for which a thread needs no particular other.
  void Fill(int depth = 0) {
    const uint32_t choice = Draw(depth < 2 ? 24 : 22);
    if (choice < 12) Add(Mix(Factor()));
    if (choice == 12) Add(AddLocked(Draw(3)));
    if (choice == 22) Loop(0, [&] { Fill(depth + 1); });
    if (choice == 23) {
      const Label skip = NewLabel();
      JumpUnless({1, Factor()}, skip);
      Fill(depth + 1);
      Place(skip);
    }
  }

  // Defines a function where it stands among the steps, and gives the label of its start.
  Label Function(const Plan& plan, bool is_aligned) {
    Label start = NewLabel();
    const Label past = NewLabel();
    std::string outer = std::exchange(text_, "");
    Do("", [=](Thread& thread) { thread.next = *past; });
    *start = steps_.size();
    Emit(plan, is_aligned);
    Do("mov.b64 %a, {%value, %epoch}; st.param.b64 [result], %a; ret;", [](Thread& thread) {
      thread.next = thread.stack.back();
      thread.stack.pop_back();
    });
    *past = steps_.size();
    functions_ += ".func " + std::format(kSignature, Name(start)) + " {\n" + kRegisters +
                  "ld.param.b64 %a, [state]; mov.b64 {%value, %epoch}, %a; ld.param.b64 %memory, "
                  "[memory];\n" +
                  std::exchange(text_, outer) + "}\n";
    return start;
  }

  void Call(const Label& first, const Label& second, const Condition& condition) {
    std::string call = "call (result), " + Name(first) + ", (state, place);";
    if (first != second) {
      call = std::format(
          "{}.reg .b64 %f; mov.u64 %f, {}; @!%p mov.u64 %f, {}; shape: .callprototype {}; "
          "call (result), %f, (state, place), shape;",
          condition.Ptx(), Name(first), Name(second), std::format(kSignature, "_"));
    }
    Do("{ .param .b64 state, place, result; mov.b64 %a, {%value, %epoch}; st.param.b64 [state], "
       "%a; "
       "st.param.b64 [place], %memory; " +
           call + " ld.param.b64 %a, [result]; mov.b64 {%value, %epoch}, %a; }",
       [=](Thread& thread) {
         thread.stack.push_back(thread.next);
         thread.next = condition.Holds(thread) ? *first : *second;
       });
  }

  // One `if` after another, so that the first arm's threads must wait past the join.
  void EmitInTurn(const Plan& plan, bool is_aligned, const Condition& condition) {
    const std::string holds = std::format("%q{}", nesting_++);
    Do(condition.Ptx() + "mov.pred " + holds + ", %p;",
       [=](Thread& thread) { thread.stack.push_back(condition.Holds(thread)); });
    for (const uint32_t arm : {0, 1}) {
      const Label skip = NewLabel();
      Jump(skip, (arm == 1 ? "@" : "@!") + holds,
           [=](Thread& thread) { return thread.stack.back() == arm; });
      Emit(plan, is_aligned);
      Place(skip);
    }
    Do("", [](Thread& thread) { thread.stack.pop_back(); });
    --nesting_;
  }

  // `is_aligned` says that a warp's threads are all at the same instruction.
  void Emit(const Plan& plan, bool is_aligned) {
    Fill();
    const uint32_t way = forks_ > 0 ? Draw(16) : 16;
    if (way > 5) return EmitOnce(plan, is_aligned);
    --forks_;
    const Condition condition{Draw(3) == 0 ? 32U : 1U, Factor()};
    const bool stays_aligned = is_aligned && condition.size == 32;
    if (way == 0) return EmitInTurn(plan, stays_aligned, condition);
    if (way == 1) {
      const Label first = Function(plan, stays_aligned);
      return Call(first, Draw(2) == 0 ? first : Function(plan, stays_aligned), condition);
    }
    const Label function = way == 2 ? Function(plan, stays_aligned) : nullptr;
    const Label otherwise = NewLabel();
    const Label join = NewLabel();
    JumpUnless(condition, otherwise);
    for (const Label& next : {otherwise, join}) {
      if (function != nullptr) {
        Add(Mix(Factor()));
        Call(function, function, condition);
      } else {
        Emit(plan, stays_aligned);
      }
      Fill();
      Jump(join);
      Place(next);
    }
  }

  void EmitOnce(const Plan& plan, bool is_aligned) {
    const auto parts = [&](bool stays_aligned) {
      for (const Plan& part : plan.parts) Emit(part, stays_aligned);
    };
    const std::string barrier = plan.number % 8 == 1 && !has_exits_ && threads_ % 32 == 0
                                    ? std::format("1, {}", threads_)
                                    : "0";
    const Label skip = NewLabel();
    switch (plan.kind) {
      case Plan::kShuffle:
        return Add(Shuffle(plan.size));
      case Plan::kBallot:
        return Add(Ballot(plan.size));
      case Plan::kSum:
        return Add(Sum(plan.size));
      case Plan::kSyncWarp:
        return Add(SyncWarp(plan.size));
      case Plan::kHandOver:
        return Add(HandOver(plan.size, plan.number % 4 == 1, threads_));
      case Plan::kExchange:
        Add(WriteSlot());
        Add(Barrier(is_aligned, barrier));
        Add(ReadSlot(plan.number % threads_, threads_));
        return Add(Barrier(is_aligned, barrier));
      case Plan::kCount:
        return Add(CountOdd(is_aligned, barrier));
      case Plan::kExit:
        JumpUnless({plan.size, plan.number, 4}, skip);
        Add(WriteSlot());
        Add(End());
        return Place(skip);
      case Plan::kLoop:
        if (Draw(4) != 0) return Loop(plan.rounds(), [&] { parts(is_aligned); });
        parts(is_aligned);
        return Loop(plan.rounds() - 1, [&] { parts(is_aligned); });
      case Plan::kSome: {
        const Label join = NewLabel();
        JumpUnless({plan.size, plan.number}, skip);
        parts(is_aligned && plan.size >= 32);
        Jump(join);
        Place(skip);
        Do(std::format("add.u32 %epoch, %epoch, {};", plan.Epochs()),
           [epochs = plan.Epochs()](Thread& thread) { thread.epoch += epochs; });
        return Place(join);
      }
      case Plan::kAll:
        return parts(is_aligned);
    }
  }

  std::mt19937_64 random_;
  const uint32_t threads_ = std::array{32U, 38U, 64U, 64U, 70U, 96U}[Draw(6)];
  const bool has_exits_ = Draw(3) == 0;
  // Each doubles some code.
  uint32_t forks_ = Draw(4);
  uint32_t nesting_ = 0;
  std::vector<Label> labels_;
  std::vector<Step> steps_;
  std::string text_;
  std::string functions_;
};

}  // namespace

Program MakeProgram(uint64_t seed) { return Generator(seed).Make(); }

}  // namespace ptxd::execution::threads
