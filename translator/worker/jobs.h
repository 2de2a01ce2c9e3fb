// What a worker does with the daemon's jobs.
#pragma once

#include <memory>
#include <string>

#include "proto/worker.pb.h"
#include "translator/ptx/module.h"

namespace ptxd::worker {

// Derived by the build from all that shapes the output.
const char* Fingerprint();

// Keeps the last source parsed, since a module's units come one after another.
class Jobs {
 public:
  Result Run(Job job);

 private:
  Result Translate(const Job& job) const;

  std::string digest_;
  std::string source_;
  std::unique_ptr<ptx::Module> module_;
};

}  // namespace ptxd::worker
