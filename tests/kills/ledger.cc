#include "tests/kills/ledger.h"

#include <absl/strings/str_cat.h>

#include <string_view>

#include "tests/support/bytes.h"

namespace ptxd::test {
namespace {

cache::Key KeyOf(int number) { return cache::MakeKey({std::to_string(number)}); }

std::string LabelOf(int number) { return absl::StrCat("label ", number); }

std::string_view ValueOf(int number) {
  static const std::string kBytes = Noise(Ledger::kLimit / 8);
  return std::string_view(kBytes).substr(number, Ledger::SizeOf(number));
}

}  // namespace

void Ledger::CountUse(int number) {
  constexpr uint64_t kOverhead = 512;
  clock_ += SizeOf(number) + kOverhead;
}

void Ledger::Put(cache::LocalStore& store, int number) {
  Record& record = records_[number];
  CountUse(number);
  // The store may lose the latest uses, so only a new entry is sure to count as recent.
  const bool is_new = absl::IsNotFound(store.Describe(KeyOf(number)).status());
  if (record.held == Known::kNo) record.held = Known::kMaybe;
  if (!store.Put(KeyOf(number), ValueOf(number), LabelOf(number)).ok()) return;
  if (is_new) record.written = clock_;
  record.held = Known::kYes;
}

void Ledger::Get(cache::LocalStore& store, int number) {
  CountUse(number);
  const auto blob = store.Get(KeyOf(number));
  saw_wrong_bytes_ |= blob && blob->view() != ValueOf(number);
}

void Ledger::SetPinned(cache::LocalStore& store, int number, bool pinned) {
  Record& record = records_[number];
  CountUse(number);
  if (record.pinned != (pinned ? Known::kYes : Known::kNo)) record.pinned = Known::kMaybe;
  const auto changed = store.SetPinned({{KeyOf(number)}}, pinned);
  if (changed.ok() && !pinned) record.pinned = Known::kNo;
  if (changed.value_or(0) == 1 && pinned) record.held = record.pinned = Known::kYes;
}

void Ledger::Evict(cache::LocalStore& store, int number) {
  Record& record = records_[number];
  if (record.pinned != Known::kYes && record.held == Known::kYes) record.held = Known::kMaybe;
  record.half_evicted |= record.pinned != Known::kYes;
  if (store.Evict({{KeyOf(number)}}).value_or(0) == 1 && record.pinned != Known::kYes) record = {};
}

bool Ledger::MayBeEvicted(const Record& record) const {
  return record.pinned != Known::kYes && clock_ - record.written > kLimit / 4;
}

std::string Ledger::Check(cache::LocalStore& store) {
  std::string broken = saw_wrong_bytes_ ? "a read gave wrong bytes\n" : "";
  for (int number = 0; number < kEntries; ++number) {
    Record& record = records_[number];
    const auto expect = [&](bool holds, std::string_view otherwise) {
      if (!holds) absl::StrAppend(&broken, "entry ", number, " ", otherwise, "\n");
    };
    const uint64_t damaged = store.GetStats().damaged;
    const auto bytes = store.Peek(KeyOf(number));
    expect(store.GetStats().damaged == damaged || record.half_evicted, "counts as damaged");
    const auto entry = store.Describe(KeyOf(number));
    const bool is_promised = record.held == Known::kYes && !MayBeEvicted(record);
    checked_ += is_promised;
    if (!bytes.ok() || !entry.ok()) {
      expect(absl::IsNotFound(bytes.status()), bytes.status().message());
      expect(!is_promised, "is lost");
      // An eviction that was still in memory may be undone.
      if (record.held == Known::kYes) record.held = Known::kMaybe;
      continue;
    }
    expect(bytes->view() == ValueOf(number), "has wrong bytes");
    expect(entry->label == LabelOf(number), "has a wrong label");
    expect(record.held != Known::kNo, "is back after its eviction");
    expect(record.pinned != (entry->pinned ? Known::kNo : Known::kYes), "has a wrong pin");
  }
  return broken;
}

}  // namespace ptxd::test
