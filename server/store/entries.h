// The cache as the daemon sees it: the local store, and the shared tier behind it if there is one.
#pragma once

#include <absl/status/status.h>
#include <absl/time/time.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cache/local_store.h"
#include "cache/shared/object_store.h"
#include "cache/shared/reader.h"
#include "cache/shared/writer.h"
#include "proto/label.pb.h"
#include "server/base/in_use.h"
#include "server/base/monitor.h"

namespace ptxd::server {

// Safe to call from many threads. Only Forget and Close wait for the shared tier.
class Entries {
 public:
  using Kind = v1::Label::Kind;
  using Callback = std::function<void(const std::optional<cache::Blob>&)>;

  struct SharedStats {
    cache::SharedReader::Stats reads;
    cache::SharedWriter::Stats writes;
  };

  Entries(cache::LocalStore& local, std::string fingerprint, Monitor& monitor)
      : local_(local), fingerprint_(std::move(fingerprint)), monitor_(monitor) {}

  // Before any other call.
  void Share(cache::ObjectStore& objects, uint64_t journal_bytes);

  // These two look in the local store alone.
  std::optional<cache::Blob> Get(Kind kind, const cache::Key& key);
  bool Touch(Kind kind, const cache::Key& key);
  // Looks in the shared tier alone, and keeps what it finds. `done` runs on any thread.
  void Fetch(const cache::Key& key, const v1::Label& label, bool urgent, Callback done);
  // The fetches for one source share a limit on their wait for a slow bucket. This starts it anew.
  void NoteAnswered(const cache::Key& source, const std::string& tenant);
  // Says whether the local store took it. A request is answered either way.
  bool Keep(const cache::Key& key, const v1::Label& label, const cache::Blob& bytes);
  // Ends all fetches, present and future, and gives the writes behind this long.
  void Close(absl::Duration time);

  // What the entry's object is called. With no label, it has one of two names.
  std::vector<std::string> ObjectNames(const cache::Key& key, const v1::Label& label) const;
  // These three need a shared tier. See SharedWriter.
  absl::Status Forget(const std::string& name) { return writer_->Forget(name); }
  std::vector<std::pair<std::string, std::string>> Backlog() const { return writer_->Backlog(); }
  cache::ObjectStore& objects() const { return *objects_; }

  cache::LocalStore& local() const { return local_; }
  bool is_shared() const { return reader_ != nullptr; }
  std::optional<SharedStats> shared_stats() const;

 private:
  bool KeepLocally(const cache::Key& key, const v1::Label& label, const cache::Blob& bytes);
  void NoteUse(Kind kind, const cache::Key& key);

  cache::LocalStore& local_;
  const std::string fingerprint_;
  Monitor& monitor_;
  InUse<cache::Blob> large_;
  cache::ObjectStore* objects_ = nullptr;
  std::unique_ptr<cache::SharedReader> reader_;
  std::unique_ptr<cache::SharedWriter> writer_;
};

}  // namespace ptxd::server
