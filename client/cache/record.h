// The list that PTXD_RECORD names: what a run asked for, whatever the GPU.
//
// After the header, a line is "DIGEST module", or "DIGEST LINKAGE WAVE_MODE KERNEL...". The PTX is
// beside it, as LIST.sources/DIGEST.ptx. A word that starts with # begins a comment. Blank
// lines, the kind of space or line end, and byte order marks mean nothing.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/common/diagnostics.h"
#include "client/common/transport.h"

namespace ptxd::client {

// Whether a file is meant as a list, of any version or encoding, given its first few KiB.
bool LooksLikeRecord(std::string_view start);

struct RecordLine {
  std::string digest;
  // With no target. Absent for a module that was only loaded.
  std::optional<TranslateRequest> request;
};

// The error names the line, and leaves the path out.
Result<std::vector<RecordLine>> ParseRecord(std::string_view text);

std::string RecordedSourcePath(const std::string& list, std::string_view digest);

// Adds to the list what is not in it. Many processes may share one. Trouble is a warning.
class RecordingTransport : public Transport {
 public:
  RecordingTransport(std::unique_ptr<Transport> inner, std::string list)
      : inner_(std::move(inner)), list_(std::move(list)) {}

  Result<Manifest> GetManifest(const Source& source) override;
  Result<Translation> Translate(const Source& source, const TranslateRequest& request) override;
  Result<std::string> Revalidate(const Source& source, const TranslateRequest& request) override {
    return inner_->Revalidate(source, request);
  }

 private:
  void Add(const Source& source, const std::string& words);
  std::optional<Error> AddLine(const std::string& line) const;
  std::optional<Error> SaveSource(const Source& source) const;

  const std::unique_ptr<Transport> inner_;
  const std::string list_;
  Warning unwritable_;
};

}  // namespace ptxd::client
