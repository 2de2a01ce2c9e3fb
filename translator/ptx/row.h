// A form's modifiers and operands, read from the notation that table/all.inc explains.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "translator/ptx/effects.h"
#include "translator/ptx/type.h"

namespace ptxd::ptx {

struct Group {
  std::vector<std::string_view> words;
  bool optional = false;
};

struct Pattern {
  enum class Kind : uint8_t {
    kValue,
    kConstant,
    kAddress,
    kLabel,
    kLabels,
    kCall,
    kHandle,
    kDepth
  };
  enum class Shape : uint8_t { kScalar, kList, kVector, kParts };

  std::string_view text;
  Kind kind = Kind::kValue;
  Shape shape = Shape::kScalar;
  uint32_t length = 1;
  Type type = Type::kU32;
  // Which of the instruction's types replaces `type`.
  std::optional<uint8_t> type_index;
  bool doubled = false;
  bool is_destination = false;
  bool takes_predicate = false;
  bool may_be_wider = false;
  bool takes_selector = false;
  bool takes_sink = false;
  bool may_be_predicate = false;
  bool is_policy = false;
  bool optional = false;
  // A list may have more elements, up to four.
  bool may_be_longer = false;
  // Inclusive ranges that a constant must be in. Empty if any will do.
  std::vector<std::pair<int64_t, int64_t>> ranges;
};

struct Consequence {
  Effect effect;
  // A spelling needs one of these, if there are any.
  std::vector<std::string_view> modifiers;
};

struct Row {
  std::vector<Group> groups;
  std::vector<Pattern> operands;
  std::vector<Consequence> effects;
  // What is wrong with the notation. Such a row matches nothing.
  std::string error;
};

// One for each of Forms().
std::span<const Row> Rows();

}  // namespace ptxd::ptx
