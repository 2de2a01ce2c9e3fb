// The ptxd SDK for C++17: owning handles, and exceptions in place of statuses. ptxd.h says the
// rest. Copies of a handle share what it names.
#ifndef PTXD_HPP_
#define PTXD_HPP_

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "ptxd.h"

namespace ptxd {

class Error : public std::runtime_error {
 public:
  explicit Error(ptxd_status status) : std::runtime_error(ptxd_last_error()), status_(status) {}
  ptxd_status status() const { return status_; }

 private:
  ptxd_status status_;
};

class Object {
 public:
  const ptxd_object* operator->() const { return object_.get(); }

  // Throws std::out_of_range if the object lacks it.
  const ptxd_object_kernel& Kernel(std::string_view name) const {
    for (size_t i = 0; i < object_->kernel_count; ++i) {
      if (object_->kernels[i]->name == name) return *object_->kernels[i];
    }
    throw std::out_of_range("the code object has no kernel named " + std::string(name));
  }

 private:
  friend class Module;
  explicit Object(ptxd_object* object) : object_(object, ptxd_object_destroy) {}

  std::shared_ptr<ptxd_object> object_;
};

class Module {
 public:
  // Lives as long as the module.
  const ptxd_manifest& Manifest() const {
    const ptxd_manifest* manifest = nullptr;
    if (const ptxd_status status = ptxd_module_get_manifest(module_.get(), &manifest)) {
      throw Error(status);
    }
    return *manifest;
  }

  // Throws if any kernel fails. `struct_size` need not be set.
  Object Translate(const ptxd_translate_options& options) const {
    Object object = TranslateWhatWorks(options);
    if (object->failure_count > 0) throw Error(PTXD_ERROR_REFUSED);
    return object;
  }
  Object Translate(const std::string& target) const {
    ptxd_translate_options options{};
    options.target = target.c_str();
    return Translate(options);
  }

  // Throws only if no kernel is left. The object lists those that failed.
  Object TranslateWhatWorks(ptxd_translate_options options) const {
    options.struct_size = sizeof options;
    ptxd_object* object = nullptr;
    const ptxd_status status = ptxd_module_translate(module_.get(), &options, &object);
    if (object == nullptr) throw Error(status);
    return Object(object);
  }

 private:
  friend class Client;
  explicit Module(ptxd_module* module) : module_(module, ptxd_module_destroy) {}

  std::shared_ptr<ptxd_module> module_;
};

class Client {
 public:
  // An empty argument takes its default.
  explicit Client(const std::string& server = "", const std::string& cache_dir = "") {
    const ptxd_client_options options{sizeof options, server.c_str(), cache_dir.c_str()};
    ptxd_client* client = nullptr;
    if (const ptxd_status status = ptxd_client_create(&options, &client)) throw Error(status);
    client_.reset(client, ptxd_client_destroy);
  }

  // Copies the PTX. `name` is for diagnostics.
  Module Load(std::string_view ptx, const std::string& name = "<ptx>") const {
    const ptxd_module_options options{sizeof options, name.c_str(), 0};
    ptxd_module* module = nullptr;
    const ptxd_status status =
        ptxd_module_create(client_.get(), ptx.data(), ptx.size(), &options, &module);
    if (status != PTXD_OK) throw Error(status);
    return Module(module);
  }

 private:
  std::shared_ptr<ptxd_client> client_;
};

}  // namespace ptxd

#endif  // PTXD_HPP_
