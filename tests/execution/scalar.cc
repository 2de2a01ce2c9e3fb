#include "tests/execution/scalar.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <format>
#include <fstream>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tests/execution/harness.h"

namespace ptxd::execution {
namespace {

using ptx::Type;
using Batch = std::vector<const ScalarCase*>;

constexpr size_t kCasesPerKernel = 96;
constexpr unsigned kBlockSize = 64;
constexpr size_t kShownPerCase = 3;

std::string Declare(Type type, const std::string& name) {
  return type == Type::kPred ? std::format(".reg .pred {};\n", name)
                             : std::format(".reg .b{} {};\n", ptx::Bits(type), name);
}

std::string Load(Type type, const std::string& name, size_t slot) {
  if (type != Type::kPred) {
    return std::format("ld.global.b{} {}, [%in+{}];\n", ptx::Bits(type), name, slot * 8);
  }
  return std::format("ld.global.b32 %word, [%in+{}];\nsetp.ne.b32 {}, %word, 0;\n", slot * 8, name);
}

std::string Store(Type type, const std::string& name, size_t slot) {
  if (type != Type::kPred) {
    return std::format("st.global.b{} [%out+{}], {};\n", ptx::Bits(type), slot * 8, name);
  }
  return std::format("selp.b32 %word, 1, 0, {};\nst.global.b32 [%out+{}], %word;\n", name,
                     slot * 8);
}

size_t Slots(const Batch& batch) {
  size_t slots = 0;
  for (const ScalarCase* scalar : batch) slots += scalar->results.size();
  return slots;
}

// Each thread reads one Tuple, and writes a 64-bit slot for each result.
std::string KernelText(const Batch& batch, unsigned block_size) {
  std::string text =
      std::format(R"(.visible .entry scalars(.param .u64 inputs, .param .u64 outputs) {{
.reg .b32 %row, %word;
.reg .b64 %in, %out;
mov.u32 %row, %ctaid.x;
mov.u32 %word, {};
mad.lo.u32 %row, %row, {}, %word;
ld.param.u64 %in, [inputs];
ld.param.u64 %out, [outputs];
mad.wide.u32 %in, %row, {}, %in;
mad.wide.u32 %out, %row, {}, %out;
)",
                  block_size == 1 ? "0" : "%tid.x", block_size, sizeof(Tuple), Slots(batch) * 8);
  const std::vector<Type>& sources = batch.front()->sources;
  for (size_t i = 0; i < sources.size(); ++i) {
    const std::string name = std::format("%s{}", i);
    text += Declare(sources[i], name) + Load(sources[i], name, i);
  }
  size_t slot = 0;
  for (const ScalarCase* scalar : batch) {
    std::string stores;
    text += "{\n";
    for (size_t i = 0; i < scalar->results.size(); ++i) {
      const std::string name = std::format("%d{}", i);
      text += Declare(scalar->results[i], name);
      stores += Store(scalar->results[i], name, slot++);
    }
    text += scalar->text + "\n" + stores + "}\n";
  }
  return text + "ret;\n}\n";
}

Tuple TruncateAll(const Tuple& values, const std::vector<Type>& types) {
  Tuple cut{};
  for (size_t i = 0; i < types.size(); ++i) cut[i] = Truncate(values[i], types[i]);
  return cut;
}

std::string Show(const Tuple& values, size_t count) {
  std::string text;
  for (size_t i = 0; i < count; ++i) text += std::format(" {:#x}", values[i]);
  return text;
}

// The case's results for row r start at outputs[r * stride].
void Compare(const ScalarCase& scalar, const std::vector<Tuple>& rows, const uint64_t* outputs,
             size_t stride) {
  const size_t count = scalar.results.size();
  std::vector<std::string> wrong;
  for (size_t r = 0; r < rows.size(); ++r) {
    Tuple actual{};
    std::copy_n(outputs + r * stride, count, actual.begin());
    actual = TruncateAll(actual, scalar.results);
    const Tuple expected = TruncateAll(scalar.reference(rows[r]), scalar.results);
    if (actual == expected) continue;
    if (scalar.tolerates && scalar.tolerates(rows[r], expected, actual)) continue;
    wrong.push_back(std::format("  of{} is{}, not{}\n", Show(rows[r], scalar.sources.size()),
                                Show(actual, count), Show(expected, count)));
  }
  if (wrong.empty()) return;
  std::string shown;
  for (size_t i = 0; i < std::min(wrong.size(), kShownPerCase); ++i) shown += wrong[i];
  ADD_FAILURE() << scalar.text << " is wrong for " << wrong.size() << " of " << rows.size()
                << " inputs:\n"
                << shown;
  if (const std::string folder = Setting("PTXD_TEST_KEEP"); !folder.empty()) {
    std::ofstream kept(folder + "/wrong.txt", std::ios::app);
    kept << scalar.text << '\n';
    for (const std::string& line : wrong) kept << line;
  }
}

void CheckBatch(const Batch& batch, const std::vector<Tuple>& rows, int sm, unsigned block_size) {
  const size_t slots = Slots(batch);
  const unsigned blocks = (rows.size() + block_size - 1) / block_size;
  std::vector<Tuple> padded = rows;
  padded.resize(blocks * block_size, rows.back());
  const Module module(Header(sm) + KernelText(batch, block_size));
  const Buffer in(padded);
  const Buffer out(std::vector<uint64_t>(padded.size() * slots, 0xcdcdcdcdcdcdcdcd));
  if (!module.Launch("scalars", {.grid = {blocks}, .block = {block_size}}, {in, out})) {
    ADD_FAILURE() << "in the kernel from " << batch.front()->text << " to " << batch.back()->text;
    return;
  }
  const std::vector<uint64_t> outputs = out.Read();
  size_t slot = 0;
  for (const ScalarCase* scalar : batch) {
    Compare(*scalar, rows, &outputs[slot], slots);
    slot += scalar->results.size();
  }
}

std::map<std::vector<Type>, std::vector<Batch>> BySources(const std::vector<ScalarCase>& cases) {
  std::map<std::vector<Type>, std::vector<Batch>> groups;
  for (const ScalarCase& scalar : cases) {
    std::vector<Batch>& batches = groups[scalar.sources];
    if (batches.empty() || batches.back().size() == kCasesPerKernel) batches.emplace_back();
    batches.back().push_back(&scalar);
  }
  return groups;
}

void CheckAll(const std::vector<ScalarCase>& cases, const InputMaker& inputs, int sm,
              unsigned block_size) {
  ASSERT_FALSE(cases.empty());
  for (const auto& [sources, batches] : BySources(cases)) {
    std::vector<Tuple> rows = inputs(sources);
    ASSERT_FALSE(rows.empty());
    for (Tuple& row : rows) row = TruncateAll(row, sources);
    for (const Batch& batch : batches) CheckBatch(batch, rows, sm, block_size);
  }
}

std::string Literal(uint64_t bits, Type type) {
  if (type == Type::kF32) return std::format("0f{:08X}", bits);
  if (type == Type::kF64) return std::format("0d{:016X}", bits);
  return std::format("{:#x}", bits);
}

}  // namespace

void CheckScalars(const std::vector<ScalarCase>& cases, const InputMaker& inputs, int sm) {
  CheckAll(cases, inputs, sm, kBlockSize);
}

void CheckUniformScalars(const std::vector<ScalarCase>& cases, const InputMaker& inputs, int sm) {
  CheckAll(cases, inputs, sm, 1);
}

std::vector<std::string> ScalarModules(const std::vector<ScalarCase>& cases) {
  std::vector<std::string> modules;
  for (const auto& [sources, batches] : BySources(cases)) {
    for (const Batch& batch : batches) modules.push_back(Header() + KernelText(batch, kBlockSize));
  }
  return modules;
}

InputMaker EveryNth(size_t n, InputMaker inputs) {
  return [n, inputs = std::move(inputs)](const std::vector<Type>& sources) {
    const std::vector<Tuple> all = inputs(sources);
    std::vector<Tuple> some;
    for (size_t i = 0; i < all.size(); i += n) some.push_back(all[i]);
    return some;
  };
}

unsigned Effort() { return std::stoul(Setting("PTXD_TEST_EFFORT", "1")); }

ScalarCase WithImmediate(ScalarCase scalar, size_t source, uint64_t bits) {
  bits = Truncate(bits, scalar.sources[source]);
  const std::string name = std::format("%s{}", source);
  for (size_t at; (at = scalar.text.find(name)) != std::string::npos;) {
    scalar.text.replace(at, name.size(), Literal(bits, scalar.sources[source]));
  }
  const auto fix = [source, bits](Tuple sources) {
    sources[source] = bits;
    return sources;
  };
  scalar.reference = [fix, inner = std::move(scalar.reference)](const Tuple& sources) {
    return inner(fix(sources));
  };
  if (scalar.tolerates) {
    scalar.tolerates = [fix, inner = std::move(scalar.tolerates)](
                           const Tuple& sources, const Tuple& expected, const Tuple& actual) {
      return inner(fix(sources), expected, actual);
    };
  }
  return scalar;
}

uint64_t Truncate(uint64_t value, Type type) {
  return ptx::Bits(type) >= 64 ? value : value & ((uint64_t{1} << ptx::Bits(type)) - 1);
}

}  // namespace ptxd::execution
