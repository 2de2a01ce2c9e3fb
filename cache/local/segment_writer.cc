#include "cache/local/segment_writer.h"

#include <absl/log/log.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace ptxd::cache {
namespace {

// An error that lasts this long is taken for a bad sector, which must not stop all collecting.
constexpr std::chrono::minutes kLongestPassingError(1);

}  // namespace

absl::Status SegmentWriter::Insert(const Key& key, std::string_view bytes, std::string_view label) {
  if (space_.is_crowded_out()) {
    return absl::ResourceExhaustedError("the volume of the data folder is full");
  }
  if (bytes.size() + index_.totals().pinned_charge > space_.limit() / 2) {
    return absl::OutOfRangeError(absl::StrCat("an entry of ", bytes.size(),
                                              " bytes is more than half of the ", space_.limit(),
                                              " that the cache's volume has room for, less pins"));
  }
  const auto earlier = index_.Find(key);
  Row row{{.key = key,
           .size = static_cast<uint32_t>(bytes.size()),
           .label_size = static_cast<uint16_t>(label.size()),
           .pinned = earlier && earlier->pinned}};
  absl::Status status = SaveChanges();
  if (status.ok()) status = MakeRoom(space_.Cost(row.entry));
  // The two must not have one address.
  if (status.ok() && earlier) status = Seal();
  if (!status.ok()) return status;
  row.stamp = index_.NextStamp();
  const auto entry = Append(row, bytes, label);
  if (entry.ok()) index_.Add(*entry);
  return entry.status();
}

absl::Status SegmentWriter::WriteRows(std::span<const Row> rows) {
  space_.TakeForRows(rows.size());
  return segments_.WriteRows(rows);
}

absl::Status SegmentWriter::SaveChanges() {
  const std::vector<Row> rows = index_.TakeChanges();
  absl::Status status = WriteRows(rows);
  if (!status.ok()) index_.ReturnRemovals(rows);
  return status;
}

absl::Status SegmentWriter::SaveWithinLimit() {
  const absl::Status status = SaveChanges();
  return status.ok() ? MakeRoom(0) : status;
}

absl::Status SegmentWriter::Seal() {
  if (open_bytes_ > 0) ++open_segment_;
  open_bytes_ = 0;
  const absl::Status status = segments_.Flush();
  // With a stale usage, a round of collecting would evict what the last one has made room for.
  return status.ok() ? space_.Measure() : status;
}

absl::StatusOr<bool> SegmentWriter::CollectGarbage() {
  space_.ReleaseReserve();
  absl::Status status = Seal();
  const auto segments = index_.PickForCollection(space_.limit(), space_.segment_size());
  if (status.ok() && !segments.empty()) status = Collect(segments);
  if (!status.ok()) return status;
  return !segments.empty();
}

absl::StatusOr<Entry> SegmentWriter::Append(Row row, std::string_view bytes,
                                            std::string_view label) {
  const bool large = space_.IsLarge(bytes.size());
  if (open_bytes_ > 0 && (large || open_bytes_ + bytes.size() > space_.segment_size())) {
    if (absl::Status status = Seal(); !status.ok()) return status;
  }
  row.entry.segment = open_segment_;
  open_bytes_ += Index::Charge(row.entry);
  space_.TakeFor(row.entry);
  absl::Status status = segments_.Write(row, bytes, label, /*logged=*/!large);
  if (status.ok() && large) status = Seal();
  if (status.ok()) return row.entry;
  index_.AddGarbage(row.entry);
  return status;
}

absl::Status SegmentWriter::MakeRoom(uint64_t bytes) {
  if (space_.Excess(bytes) == 0) return absl::OkStatus();
  // A round of collecting rewrites the tables of addresses, so it makes room for many writes.
  const uint64_t wanted = bytes + std::max(2 * space_.segment_size(), space_.limit() / 64);
  space_.ReleaseReserve();
  absl::Status status = Seal();
  while (status.ok() && space_.Excess(wanted) > 0) {
    index_.EvictUntilCollectable(space_.Excess(wanted));
    const auto segments = index_.PickForCollection(space_.Excess(wanted), space_.segment_size());
    if (segments.empty()) break;
    status = Collect(segments);
  }
  if (!status.ok() || space_.Excess(bytes) == 0) return status;
  return absl::OutOfRangeError(
      "the entry does not fit in the cache, even with all evicted that can be");
}

absl::Status SegmentWriter::Collect(std::span<const uint32_t> segments) {
  absl::Status status = SaveChanges();
  for (const uint32_t segment : segments) {
    if (status.ok()) status = CopyLiveEntries(segment);
  }
  if (status.ok()) status = SaveChanges();
  if (status.ok()) status = segments_.Drop(segments);
  if (!status.ok()) return status;
  index_.ForgetSegments(segments);
  return Seal();
}

absl::Status SegmentWriter::CopyLiveEntries(uint32_t segment) {
  std::vector<std::pair<Row, std::string>> live;
  absl::Status status = segments_.Scan(segment, [&](const Row& row, std::string_view label) {
    if (const auto held = index_.Held(row.entry)) live.emplace_back(Row{*held, row.stamp}, label);
  });
  if (!status.ok()) return status;
  for (const auto& [row, label] : live) {
    const auto blob = segments_.Read(row.entry);
    if (absl::IsNotFound(blob.status())) {
      index_.RemoveDamaged(row.entry);
      continue;
    }
    if (!blob.ok()) {
      NoteUnreadable(segment);
      return blob.status();
    }
    const auto copy = Append(row, blob->view(), label);
    if (!copy.ok()) return copy.status();
    index_.Move(row.entry, copy->segment);
  }
  unreadable_since_.erase(segment);
  return absl::OkStatus();
}

void SegmentWriter::NoteUnreadable(uint32_t segment) {
  const auto now = std::chrono::steady_clock::now();
  if (now - unreadable_since_.try_emplace(segment, now).first->second < kLongestPassingError)
    return;
  LOG(WARNING) << "a part of the cache cannot be read, and stays until all of it is evicted";
  index_.SpareSegment(segment);
}

}  // namespace ptxd::cache
