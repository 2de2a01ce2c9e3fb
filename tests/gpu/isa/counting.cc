#include "tests/gpu/isa/counting.h"

#include <algorithm>
#include <charconv>

#include "tests/gpu/isa/syntax.h"
#include "tests/gpu/machine/fault.h"

namespace ptxd::test_gpu {
namespace {

int NumberAfter(std::string_view text, std::string_view name) {
  int number = -1;
  if (const size_t at = text.find(name); at != text.npos) {
    std::from_chars(text.data() + at + name.size(), text.data() + text.size(), number);
  }
  return number;
}

}  // namespace

Counting::Counting(const Target& target, std::string_view text, u32 word) {
  if (text.starts_with("s_wait")) {
    ReadWait(text, word);
    return;
  }
  const size_t split = text.find(" :: ");
  for (const auto half :
       {text.substr(0, split), split == text.npos ? "" : text.substr(split + 4)}) {
    if (half.empty()) continue;
    const Syntax syntax(half, word);
    for (int i = 0; i < syntax.size(); ++i) {
      const int base = syntax[i].kind == Operand::kScalar ? Arrivals::kFirstScalar : 0;
      if (syntax[i].is_register()) used_.push_back({base + syntax[i].reg, syntax[i].count});
    }
  }
  ReadAccess(target, text);
}

void Counting::ReadWait(std::string_view text, u32 word) {
  const std::string_view name = Syntax::Mnemonic(text);
  if (name == "s_waitcnt") {
    const int rest = NumberAfter(text, "lgkmcnt(");
    waits_ = {NumberAfter(text, "vmcnt("), rest, rest};
  }
  if (name == "s_wait_idle") waits_ = {};
  if (name == "s_wait_loadcnt") waits_[kVectorCounter] = Field(word, 0, 6);
  if (name == "s_wait_loadcnt_dscnt") waits_[kVectorCounter] = Field(word, 8, 6);
  if (name.ends_with("_dscnt")) waits_[kLdsCounter] = Field(word, 0, 6);
  if (name == "s_wait_kmcnt") waits_[kScalarCounter] = Field(word, 0, 5);
  if (waits_[kScalarCounter] > 0) waits_[kScalarCounter] = -1;
}

void Counting::ReadAccess(const Target& target, std::string_view text) {
  const std::string_view name = Syntax::Mnemonic(text);
  const auto has = [](std::string_view in, auto... words) {
    return ((in.find(words) != in.npos) || ...);
  };
  const bool is_flat = name.starts_with("flat_");
  const bool is_vector = is_flat || name.starts_with("global_") || name.starts_with("scratch_") ||
                         name.starts_with("buffer_");
  issues_[kLdsCounter] = is_flat || name.starts_with("ds_");
  issues_[kScalarCounter] = name.starts_with("s_load_");
  if (!is_vector && !issues_[kLdsCounter] && !issues_[kScalarCounter]) return;

  const bool loads = has(name, "_load", "_read", "_rtn", "permute", "swizzle") ||
                     (has(name, "_atomic") && has(text, " glc", " sc0", "_RETURN", "_RT_RETURN"));
  // RDNA counts stores apart.
  issues_[kVectorCounter] = is_vector && (loads || target.is_cdna() || has(name, "_inv"));
  if (!loads) return;
  loaded_ = used_.front();
  used_.erase(used_.begin());
}

void Counting::Apply(Arrivals& arrivals) const {
  for (int counter = 0; counter < kCounters; ++counter) {
    u32& issued = arrivals.issued[counter];
    u32& completed = arrivals.completed[counter];
    auto& writers = arrivals.writers[counter];
    if (issued != completed) {
      const auto is_awaited = [&](u32 writer) {
        return writer - completed - 1 < issued - completed;
      };
      for (const auto [first, count] : used_) {
        if (std::any_of(&writers[first], &writers[first] + count, is_awaited)) {
          throw Fault(Fault::kInstruction, "a register is used before the wait for its load");
        }
      }
      if (waits_[counter] >= 0)
        completed = issued - std::min<u32>(issued - completed, waits_[counter]);
    }
    if (issues_[counter]) std::fill_n(&writers[loaded_.first], loaded_.count, ++issued);
  }
}

}  // namespace ptxd::test_gpu
