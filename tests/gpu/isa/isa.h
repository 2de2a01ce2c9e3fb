// The table of one target's instructions.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "tests/gpu/isa/syntax.h"
#include "tests/gpu/machine/target.h"
#include "tests/gpu/machine/wave.h"

namespace ptxd::test_gpu {

// Executes one instruction. May throw a Fault.
using Action = std::function<void(Wave&)>;

struct Instruction {
  Action run;
  // How many registers of each file a wave must have.
  int vgprs = 0;
  int agprs = 0;
};

struct VectorOp;

class Isa {
 public:
  // Runs once for each place where the instruction is reached, and does all that can be done early.
  using Binder = std::function<Action(Syntax&)>;

  // Safe to call from many threads.
  static const Isa& For(const Target& target);

  const Target& target() const { return target_; }
  // Throws a Fault for an unknown instruction, operand or modifier.
  Instruction Bind(std::string_view text, u32 word) const;
  // Null unless the instruction was added with AddVector.
  const VectorOp* FindVector(const std::string& name) const;

  // `names` is a list with spaces between, since generations spell one instruction differently.
  void Add(std::string_view names, const Binder& binder);
  // For instructions whose operands and modifiers do not matter.
  void AddPlain(std::string_view names, void (*action)(Wave&));
  void AddVector(std::string_view names, const VectorOp& op);

 private:
  struct Row {
    Binder binder;
    void (*plain)(Wave&) = nullptr;
    std::shared_ptr<const VectorOp> vector;
  };

  explicit Isa(const Target& target);
  void AddRow(std::string_view names, const Row& row);

  const Target& target_;
  std::unordered_map<std::string, Row> rows_;
};

// `pattern` with each % replaced, to name an instruction for several types.
std::string Spell(std::string_view pattern, std::string_view replacement);

// The families, each in the file of its name.
void AddControl(Isa& isa);
void AddScalar(Isa& isa);
void AddVectorInteger(Isa& isa);
void AddVectorFloat(Isa& isa);
void AddConvert(Isa& isa);
void AddCompare(Isa& isa);
void AddDot(Isa& isa);
void AddCrossLane(Isa& isa);
void AddLoadStore(Isa& isa);
void AddAtomic(Isa& isa);
void AddMatrix(Isa& isa);
void AddCdna4(Isa& isa);

}  // namespace ptxd::test_gpu
