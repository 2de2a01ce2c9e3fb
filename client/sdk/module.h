// One PTX text, and the questions that can be asked about it.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>

#include "client/common/transport.h"
#include "client/sdk/views.h"

namespace ptxd::client {

// A value that is set once and then read by many threads. Those that race each make one, and the
// first stays. Nobody waits, so a fork at any moment leaves it usable.
template <typename T>
class SetOnce {
 public:
  SetOnce() = default;
  SetOnce(const SetOnce&) = delete;
  SetOnce& operator=(const SetOnce&) = delete;
  ~SetOnce() { delete get(); }

  const T* get() const { return value_.load(); }
  void Offer(std::unique_ptr<const T> value) {
    const T* none = nullptr;
    const T* offered = value.release();
    if (!value_.compare_exchange_strong(none, offered)) delete offered;
  }

 private:
  std::atomic<const T*> value_ = nullptr;
};

// Safe to use from many threads.
class Module {
 public:
  // Copies the text unless `borrow` is set.
  Module(std::shared_ptr<Transport> transport, std::string name, std::string_view text,
         bool borrow);

  const std::string& name() const { return name_; }
  Result<const ManifestView*> GetManifest();
  Result<Translation> Translate(const TranslateRequest& request);

 private:
  Source source();

  const std::shared_ptr<Transport> transport_;
  const std::string name_;
  const std::string copy_;
  const std::string_view text_;
  SetOnce<std::string> digest_;
  SetOnce<ManifestView> manifest_;
  SetOnce<Error> refusal_;
};

}  // namespace ptxd::client
