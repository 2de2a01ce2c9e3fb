#include "cache/local/read_watch.h"

#include <absl/strings/match.h>
#include <absl/synchronization/mutex.h>
#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace ptxd::cache {

using rocksdb::FileOptions;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

absl::Status Convert(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  const std::string text = status.ToString();
  // A changed byte can also look like a version or an option that RocksDB does not know.
  if (status.IsCorruption() || status.IsPathNotFound() || status.IsNotFound() ||
      status.IsNotSupported() || status.IsInvalidArgument()) {
    return absl::DataLossError(text);
  }
  // RocksDB has a code for ENOSPC alone.
  const auto means = [&](int number) {
    return absl::StrContains(text, std::generic_category().message(number));
  };
  const bool full = status.IsNoSpace() || means(ENOSPC) || means(EDQUOT) || means(EFBIG);
  return full ? absl::ResourceExhaustedError(text) : absl::InternalError(text);
}

class ReadWatch::Files final : public rocksdb::FileSystemWrapper {
 public:
  Files() : FileSystemWrapper(FileSystem::Default()) {}
  const char* Name() const override { return "ReadWatch"; }

  IOStatus failure() const {
    const absl::MutexLock lock(mutex_);
    return failure_;
  }

  void EndRecovery() {
    const absl::MutexLock lock(mutex_);
    recovering_ = false;
  }

  IOStatus NewSequentialFile(const std::string& name, const FileOptions& options,
                             std::unique_ptr<rocksdb::FSSequentialFile>* file,
                             IODebugContext* debug) override {
    IOStatus status = Note(target()->NewSequentialFile(name, options, file, debug));
    if (status.ok()) *file = std::make_unique<Sequential>(std::move(*file), *this);
    return status;
  }

  IOStatus NewRandomAccessFile(const std::string& name, const FileOptions& options,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                               IODebugContext* debug) override {
    IOStatus status = Note(target()->NewRandomAccessFile(name, options, file, debug));
    if (status.ok()) *file = std::make_unique<RandomAccess>(std::move(*file), *this);
    return status;
  }

  IOStatus FileExists(const std::string& name, const IOOptions& options,
                      IODebugContext* debug) override {
    return Note(target()->FileExists(name, options, debug));
  }

  IOStatus GetChildren(const std::string& folder, const IOOptions& options,
                       std::vector<std::string>* names, IODebugContext* debug) override {
    return Note(target()->GetChildren(folder, options, names, debug));
  }

  IOStatus GetFileSize(const std::string& name, const IOOptions& options, uint64_t* size,
                       IODebugContext* debug) override {
    return Note(target()->GetFileSize(name, options, size, debug));
  }

  IOStatus NewWritableFile(const std::string& name, const FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    IOStatus stop = Stop();
    return stop.ok() ? target()->NewWritableFile(name, options, file, debug) : stop;
  }

  IOStatus ReopenWritableFile(const std::string& name, const FileOptions& options,
                              std::unique_ptr<rocksdb::FSWritableFile>* file,
                              IODebugContext* debug) override {
    IOStatus stop = Stop();
    return stop.ok() ? target()->ReopenWritableFile(name, options, file, debug) : stop;
  }

  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                      IODebugContext* debug) override {
    IOStatus stop = Stop();
    return stop.ok() ? target()->RenameFile(from, to, options, debug) : stop;
  }

  IOStatus DeleteFile(const std::string& name, const IOOptions& options,
                      IODebugContext* debug) override {
    IOStatus stop = Stop();
    return stop.ok() ? target()->DeleteFile(name, options, debug) : stop;
  }

 private:
  class Sequential final : public rocksdb::FSSequentialFileOwnerWrapper {
   public:
    Sequential(std::unique_ptr<FSSequentialFile> file, Files& files)
        : FSSequentialFileOwnerWrapper(std::move(file)), files_(files) {}

    IOStatus Read(size_t size, const IOOptions& options, rocksdb::Slice* result, char* scratch,
                  IODebugContext* debug) override {
      return files_.Note(target()->Read(size, options, result, scratch, debug));
    }

   private:
    Files& files_;
  };

  class RandomAccess final : public rocksdb::FSRandomAccessFileOwnerWrapper {
   public:
    RandomAccess(std::unique_ptr<FSRandomAccessFile> file, Files& files)
        : FSRandomAccessFileOwnerWrapper(std::move(file)), files_(files) {}

    IOStatus Read(uint64_t offset, size_t size, const IOOptions& options, rocksdb::Slice* result,
                  char* scratch, IODebugContext* debug) const override {
      return files_.Note(target()->Read(offset, size, options, result, scratch, debug));
    }

    // The base class makes one Read of each request.
    IOStatus MultiRead(rocksdb::FSReadRequest* requests, size_t count, const IOOptions& options,
                       IODebugContext* debug) override {
      // NOLINTNEXTLINE(bugprone-parent-virtual-call)
      return FSRandomAccessFile::MultiRead(requests, count, options, debug);
    }

    IOStatus GetFileSize(uint64_t* size) override {
      return files_.Note(target()->GetFileSize(size));
    }

   private:
    Files& files_;
  };

  IOStatus Note(IOStatus status) {
    if (status.IsIOError() && !status.IsPathNotFound()) {
      const absl::MutexLock lock(mutex_);
      if (failure_.ok()) failure_ = status;
    }
    return status;
  }

  IOStatus Stop() const {
    const absl::MutexLock lock(mutex_);
    return recovering_ ? failure_ : IOStatus::OK();
  }

  mutable absl::Mutex mutex_;
  IOStatus failure_ ABSL_GUARDED_BY(mutex_);
  bool recovering_ ABSL_GUARDED_BY(mutex_) = true;
};

ReadWatch::ReadWatch()
    : files_(std::make_shared<Files>()), env_(rocksdb::NewCompositeEnv(files_)) {}

ReadWatch::~ReadWatch() = default;

absl::Status ReadWatch::failure() const { return Convert(files_->failure()); }

absl::Status ReadWatch::Trust(const absl::Status& verdict) const {
  const absl::Status failed = failure();
  return failed.ok() ? verdict : failed;
}

void ReadWatch::EndRecovery() { files_->EndRecovery(); }

}  // namespace ptxd::cache
