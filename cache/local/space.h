// How much a store may write, by its limit and by the room on its volume.
#pragma once

#include <absl/status/status.h>

#include <algorithm>
#include <cstdint>

#include "cache/local/data_folder.h"
#include "cache/local/index.h"

namespace ptxd::cache {

// Space is taken before each write: the usage is never less than what the store's files take, or
// will take when the log is flushed, and Reserve() on top of it is enough for a round of
// collecting. Not thread-safe.
class Space {
 public:
  Space(const DataFolder& folder, const Index& index, uint64_t max_bytes)
      : folder_(folder), index_(index), max_bytes_(max_bytes), limit_(max_bytes) {}

  // Learns the usage from the disk. The log must have been flushed. A failure changes nothing.
  absl::Status Measure();
  // Lowers the limit to what the volume has room for, less a margin.
  void FitToVolume();

  // Whether others have filled the volume. They would take all that eviction frees, so the limit is
  // then left as it was given, and nothing should be added.
  bool is_crowded_out() const { return is_crowded_out_; }
  uint64_t available() const { return available_; }
  uint64_t limit() const { return limit_; }
  uint64_t segment_size() const { return std::clamp<uint64_t>(limit_ / 16, 16 << 10, 16 << 20); }
  // Garbage that is not worth collecting can add half as much again.
  uint64_t pin_limit() const { return limit_ / 4; }
  // A large value skips the log and gets a segment of its own, so collecting never copies it.
  bool IsLarge(uint64_t size) const { return size >= std::min<uint64_t>(segment_size(), 2 << 20); }

  uint64_t Cost(const Entry& entry) const;
  uint64_t Reserve() const;
  // How much must be freed before `bytes` more can be written.
  uint64_t Excess(uint64_t bytes) const;
  void TakeFor(const Entry& entry);
  void TakeForRows(uint64_t count);

  // A file holds the part of Reserve() that collecting copies into, so that others cannot take it.
  // It must be released before that is used.
  void HoldReserve();
  void ReleaseReserve();

 private:
  const DataFolder& folder_;
  const Index& index_;
  const uint64_t max_bytes_;
  uint64_t limit_;
  uint64_t available_ = UINT64_MAX;
  bool is_crowded_out_ = false;
  uint64_t usage_ = 0;
  // The part of the usage that only a flush will write.
  uint64_t unflushed_ = 0;
  uint64_t held_ = 0;
};

}  // namespace ptxd::cache
