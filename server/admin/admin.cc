#include "server/admin/admin.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "server/admin/backup.h"
#include "server/admin/selection.h"
#include "server/admin/sweep.h"
#include "server/store/keys.h"

namespace ptxd::server {
namespace {

using cache::Key;
using cache::LocalStore;
using KeySpan = std::span<const Key>;

constexpr int kEntriesInMessage = 256;

absl::Status ClientLeft() { return absl::CancelledError("the client went away"); }

template <typename Message>
absl::Status Send(Admin::Writer<Message> writer, Message& message) {
  return writer(std::exchange(message, {})) ? absl::OkStatus() : ClientLeft();
}

// For a call that changes entries.
absl::Status CheckIsDeliberate(const v1::Selection& selection) {
  // Fields that this daemon does not know would not narrow it.
  v1::Selection known = selection;
  known.DiscardUnknownFields();
  if (known.ByteSizeLong() != selection.ByteSizeLong()) {
    return absl::InvalidArgumentError("the selection has a field that this ptxd does not know");
  }
  return known.ByteSizeLong() > 0 ? absl::OkStatus()
                                  : absl::InvalidArgumentError("say which entries, or --all");
}

absl::Status Report(const Matcher& matcher, const Selected& selected,
                    const absl::StatusOr<uint64_t>& changed, v1::Change& change) {
  if (!changed.ok()) return changed.status();
  change.set_selected(selected.keys.size());
  change.set_changed(*changed);
  change.set_bytes(selected.bytes);
  for (const std::string& item : matcher.Unmatched()) change.add_unmatched(item);
  return absl::OkStatus();
}

struct WholeEntry {
  cache::Description description;
  // Absent if they failed their checksum, or the entry was evicted a moment ago.
  std::optional<cache::Blob> bytes;
};

// NOT_FOUND if it is absent.
absl::StatusOr<WholeEntry> ReadEntry(LocalStore& store, const Key& key, bool with_bytes = true) {
  const auto read = [&]() -> absl::StatusOr<WholeEntry> {
    auto description = store.Describe(key);
    if (!description.ok()) return description.status();
    const auto bytes = with_bytes ? store.Peek(key) : absl::NotFoundError("");
    if (!bytes.ok() && !absl::IsNotFound(bytes.status())) return bytes.status();
    return WholeEntry{*std::move(description), bytes.ok() ? std::optional(*bytes) : std::nullopt};
  };
  auto entry = read();
  return absl::IsDataLoss(entry.status()) && store.Repair().ok() ? read() : entry;
}

absl::Status SendEntries(LocalStore& store, KeySpan keys, const v1::ListRequest& request,
                         Admin::Writer<v1::ListResponse> writer) {
  if (request.limit() > 0 && request.limit() < keys.size()) keys = keys.last(request.limit());
  v1::ListResponse message;
  for (const Key& key : std::views::reverse(keys)) {
    const auto read = ReadEntry(store, key, request.with_sha256());
    if (absl::IsNotFound(read.status())) continue;
    if (!read.ok()) return read.status();
    v1::Entry& entry = *message.add_entries() = ToEntry(read->description);
    if (read->bytes) {
      cache::Sha256 hasher;
      hasher.Add(read->bytes->view());
      entry.set_sha256(hasher.Finish().view());
    }
    if (message.entries_size() == kEntriesInMessage && !Send(writer, message).ok()) {
      return ClientLeft();
    }
  }
  return Send(writer, message);
}

absl::Status CheckEntries(LocalStore& store, KeySpan keys, v1::VerifyResponse message,
                          Admin::Writer<v1::VerifyResponse> writer) {
  for (const Key& key : keys) {
    const uint64_t damaged_before = store.GetStats().damaged;
    const auto read = ReadEntry(store, key);
    if (absl::IsNotFound(read.status())) continue;
    if (!read.ok()) return read.status();
    if (read->bytes) {
      message.set_sound(message.sound() + 1);
      message.set_bytes(message.bytes() + read->description.size);
    } else if (store.GetStats().damaged > damaged_before) {
      *message.add_damaged() = ToEntry(read->description);
    }
    if (message.sound() + message.damaged_size() == kEntriesInMessage &&
        !Send(writer, message).ok()) {
      return ClientLeft();
    }
  }
  return Send(writer, message);
}

absl::Status SendBackup(LocalStore& store, KeySpan keys, const std::vector<v1::Usage>& usage,
                        Admin::Writer<v1::BackupResponse> writer) {
  BackupWriter backup([&](std::string chunk) {
    v1::BackupResponse message;
    message.set_data(std::move(chunk));
    return Send(writer, message);
  });
  // Only a source that is in the backup can be warmed after a restore.
  const auto source_of = [](const v1::Usage& use) {
    return SourceKey(Key::FromBytes(use.source_digest()).value_or(Key()), use.tenant());
  };
  absl::flat_hash_set<Key> absent_sources;
  for (const v1::Usage& use : usage) absent_sources.insert(source_of(use));

  v1::BackupResponse totals;
  v1::BackupRecord record;
  for (const Key& key : keys) {
    const auto read = ReadEntry(store, key);
    if (!read.ok() && !absl::IsNotFound(read.status())) return read.status();
    if (!read.ok() || !read->bytes) continue;
    *record.mutable_entry() = ToEntry(read->description);
    if (absl::Status status = backup.Add(record, read->bytes->view()); !status.ok()) return status;
    totals.set_entries(totals.entries() + 1);
    absent_sources.erase(key);
  }
  for (const v1::Usage& use : usage) {
    if (absent_sources.contains(source_of(use))) continue;
    *record.mutable_usage() = use;
    if (absl::Status status = backup.Add(record); !status.ok()) return status;
  }
  totals.set_skipped(keys.size() - totals.entries());
  const absl::Status status = backup.Finish();
  return status.ok() ? Send(writer, totals) : status;
}

absl::Status RestoreEntry(LocalStore& store, const v1::Entry& entry, std::string_view bytes,
                          std::vector<Key>& stored, v1::RestoreResponse& totals) {
  const Key key = *Key::FromBytes(entry.key());
  // This also drops a damaged one, which Put would take for sound.
  const bool present = store.Peek(key).ok();
  absl::Status status = store.Put(key, bytes, entry.label().SerializeAsString());
  if (absl::IsOutOfRange(status)) {
    totals.set_too_large(totals.too_large() + 1);
    return absl::OkStatus();
  }
  if (!status.ok()) return status;
  stored.push_back(key);
  present ? totals.set_present(totals.present() + 1) : totals.set_restored(totals.restored() + 1);
  if (entry.pinned()) status = store.SetPinned({&key, 1}, true).status();
  if (!absl::IsFailedPrecondition(status)) return status;
  totals.set_not_pinned(totals.not_pinned() + 1);
  return absl::OkStatus();
}

absl::Status ReceiveBackup(LocalStore& store, UsageLog& usage, Admin::Reader reader,
                           std::vector<Key>& stored, v1::RestoreResponse& totals) {
  bool dry_run = false;
  BackupReader backup([&](std::string& chunk) {
    v1::RestoreRequest request;
    if (!reader(request)) return false;
    dry_run |= request.dry_run();
    chunk = std::move(*request.mutable_data());
    return true;
  });
  while (true) {
    const auto item = backup.Next();
    if (!item.ok() || item->record.has_end()) return item.status();
    const v1::BackupRecord& record = item->record;
    if (record.has_entry()) totals.set_entries(totals.entries() + 1);
    if (dry_run) continue;
    if (record.has_usage()) usage.Merge(record.usage());
    if (!record.has_entry()) continue;
    if (absl::Status status = RestoreEntry(store, record.entry(), item->bytes, stored, totals);
        !status.ok()) {
      return status;
    }
  }
}

}  // namespace

absl::StatusOr<Selected> Admin::Select(const AdminCall& call, const v1::Selection& selection,
                                       Extent extent) {
  Matcher matcher(selection, fingerprint(), call.tenant);
  return server::Select(store_, matcher, extent);
}

absl::Status Admin::List(const AdminCall& call, const v1::ListRequest& request,
                         Writer<v1::ListResponse> writer) {
  const auto selected = Select(call, request.selection(), Extent::kExact);
  return selected.ok() ? SendEntries(store_, selected->keys, request, writer) : selected.status();
}

absl::Status Admin::SetPinned(const AdminCall& call, const v1::Selection& selection, bool pinned,
                              v1::Change& change) {
  if (absl::Status status = CheckIsDeliberate(selection); !status.ok()) return status;
  Matcher matcher(selection, fingerprint(), call.tenant);
  const auto selected =
      server::Select(store_, matcher, pinned ? Extent::kWithSources : Extent::kExact);
  if (!selected.ok()) return selected.status();
  return Report(matcher, *selected, store_.SetPinned(selected->keys, pinned), change);
}

absl::Status Admin::Pin(const AdminCall& call, const v1::Selection& selection, v1::Change& change) {
  return SetPinned(call, selection, true, change);
}

absl::Status Admin::Unpin(const AdminCall& call, const v1::Selection& selection,
                          v1::Change& change) {
  return SetPinned(call, selection, false, change);
}

absl::Status Admin::Evict(const AdminCall& call, const v1::EvictRequest& request,
                          v1::Change& change) {
  if (absl::Status status = CheckIsDeliberate(request.selection()); !status.ok()) return status;
  Matcher matcher(request.selection(), fingerprint(), call.tenant);
  auto selected = server::Select(store_, matcher, Extent::kExact);
  if (!selected.ok()) return selected.status();
  // The objects go first, or a miss could bring an entry back from the bucket.
  const auto swept = request.shared() ? SweepSharedTier(entries_, matcher, selected->keys,
                                                        call.tenant, call.is_cancelled)
                                      : Swept();
  if (!swept.ok()) return swept.status();
  for (const cache::Description& entry : swept->also_selected) {
    selected->keys.push_back(entry.key);
    selected->bytes += entry.size;
    selected->pinned += entry.pinned;
  }
  change.set_pinned(selected->pinned);
  change.set_objects(swept->deleted);
  change.set_unlabelled_objects(swept->unlabelled);
  return Report(matcher, *selected, store_.Evict(selected->keys), change);
}

absl::Status Admin::Verify(const AdminCall& call, const v1::Selection& selection,
                           Writer<v1::VerifyResponse> writer) {
  const uint64_t damaged_before = store_.GetStats().damaged;
  const auto rebuilt = store_.Repair();
  if (!rebuilt.ok()) return rebuilt.status();
  v1::VerifyResponse first;
  first.set_rebuilt(*rebuilt);
  if (*rebuilt) first.set_lost(store_.GetStats().damaged - damaged_before);
  const auto selected = Select(call, selection, Extent::kExact);
  return selected.ok() ? CheckEntries(store_, selected->keys, first, writer) : selected.status();
}

absl::Status Admin::Backup(const AdminCall& call, const v1::Selection& selection,
                           Writer<v1::BackupResponse> writer) {
  const auto selected = Select(call, selection, Extent::kWithSources);
  return selected.ok() ? SendBackup(store_, selected->keys, usage_.List(), writer)
                       : selected.status();
}

absl::Status Admin::Restore(Reader reader, v1::RestoreResponse& response) {
  const uint64_t evictions_before = store_.GetStats().evictions;
  std::vector<Key> stored;
  absl::Status status = ReceiveBackup(store_, usage_, reader, stored, response);
  for (const Key& key : stored) {
    const absl::Status held = store_.Describe(key).status();
    absl::IsNotFound(held) ? response.set_not_kept(response.not_kept() + 1) : status.Update(held);
  }
  response.set_evictions(store_.GetStats().evictions - evictions_before);
  if (status.ok() || response.restored() == 0) return status;
  return {status.code(),
          absl::StrCat(status.message(), ". Entries restored before that: ", response.restored())};
}

}  // namespace ptxd::server
