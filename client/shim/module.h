// Modules, libraries and their kernels. Code is fetched and loaded when it is first needed, under
// a lock that only those who need the same code wait for.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "client/shim/context.h"
#include "client/shim/source.h"
#include "client/shim/variables.h"

namespace ptxd::shim {

using Function = CUfunc_st;
using Kernel = CUkern_st;
using Library = CUlib_st;
using Module = CUmod_st;

// A code object on one device.
struct LoadedObject {
  ~LoadedObject();

  // HIP may refer to these bytes until it unloads them.
  CodeObject object;
  HipModule loaded = nullptr;
};

// All that a launch needs.
struct Code {
  Function* owner = nullptr;
  HipFunction function = nullptr;
  // Null unless the object has these forms.
  HipFunction small_form = nullptr;
  HipFunction device_form = nullptr;
  const ptxd_object_kernel* info = nullptr;
  // Whether this is the form that keeps some shared memory in global memory.
  bool overflows = false;
  uint32_t parameter_bytes = 0;
  // The LDS before the dynamic part, with what the translation adds.
  int static_lds = 0;
  // What that leaves.
  uint32_t free_lds = 0;
  int local_bytes = 0;
  int registers = 0;

  // How many of HIP's threads one of CUDA's takes.
  unsigned spread() const { return info->layout == PTXD_LAYOUT_SPARSE ? 2 : 1; }
  HipFunction ForBlock(unsigned threads) const {
    return threads <= info->small_block_threads ? small_form : function;
  }
  // How much of a block's dynamic shared memory lies in LDS.
  unsigned DynamicLds(size_t size) const { return std::min<size_t>(size, free_lds); }
};

// What cuFuncSetAttribute and cuKernelSetAttribute change. Negative until they do.
struct Preferences {
  std::atomic<int> max_dynamic_shared = -1;
  std::atomic<int> carveout = -1;
};

// The start of a CUfunction and of a CUkernel, since a launch takes either.
struct Launchable {
  // Unlikely values, because programs also pass the address of a host function by mistake.
  enum class Kind : uint64_t { kFunction = 0x636e7566'64787470, kKernel = 0x6e72656b'64787470 };

  const Kind kind;
  // In the manifest.
  const size_t index;
};

}  // namespace ptxd::shim

// A kernel in one context.
struct CUfunc_st : ptxd::shim::Launchable {
 public:
  CUfunc_st(CUmod_st& module, size_t index) : Launchable{Kind::kFunction, index}, module(module) {}

  // Needs the device to be bound. Takes no lock once it has succeeded, and tries again otherwise.
  CUresult Load() { return Load(usual_); }
  bool is_loaded() const { return usual_.loaded.load(std::memory_order_acquire); }
  // Only after Load.
  const ptxd::shim::Code& code() const { return usual_.code; }
  // After Load: the form for a block with this much dynamic shared memory, loaded likewise.
  CUresult CodeFor(size_t dynamic_shared, const ptxd::shim::Code** code) {
    const bool fits = dynamic_shared <= usual_.code.free_lds;
    Form& form = fits || !usual_.code.info->uses_dynamic_shared ? usual_ : overflow_;
    *code = &form.code;
    return Load(form);
  }
  void Unload();

  const char* name() const;
  // Demangled, for messages.
  std::string title() const;
  // Its own preference, or else that of its library's kernel for this device.
  int Preference(std::atomic<int> ptxd::shim::Preferences::* which) const;
  // The most dynamic shared memory that a launch may ask for. Only after Load.
  size_t DynamicSharedLimit() const;

  CUmod_st& module;
  ptxd::shim::Preferences preferences;

 private:
  struct Form {
    std::atomic<bool> loaded = false;
    ptxd::shim::Code code;
    // Null if the kernel is in the resident object.
    std::unique_ptr<ptxd::shim::LoadedObject> object;
  };

  CUresult Load(Form& form) {
    return form.loaded.load(std::memory_order_acquire) ? CUDA_SUCCESS : LoadSlowly(form);
  }
  CUresult LoadSlowly(Form& form);

  Form usual_, overflow_;
  std::mutex mutex_;
};

// A source in one context, with its own variables. The context deletes it, unless it is a
// library's: then the context only unloads its code.
struct CUmod_st {
 public:
  struct Resident {
    ptxd::shim::LoadedObject object;
    ptxd::shim::Variables variables;
  };

  CUmod_st(ptxd::shim::Context& context, std::shared_ptr<const ptxd::shim::Source> source,
           CUlib_st* library);
  ~CUmod_st();

  // These three need the device to be bound.
  CUresult GetResident(const Resident** resident);
  CUresult GetVariable(const char* name, CUdeviceptr* address, size_t* size);
  // Fetches and loads one kernel or, if `kernel` is null, the resident object.
  CUresult LoadObject(const char* kernel, ptxd::shim::LoadedObject* object);

  void Unload();

  ptxd::shim::Context& context;
  const std::shared_ptr<const ptxd::shim::Source> source;
  CUlib_st* const library;
  // In the manifest's order.
  std::deque<CUfunc_st> functions;
  // The library's next module.
  CUmod_st* next = nullptr;

 private:
  void JoinContext();

  ptxd::shim::ManagedVariables own_managed_;
  std::mutex resident_mutex_;
  std::unique_ptr<Resident> resident_;
};

// A kernel of a library, in no context.
struct CUkern_st : ptxd::shim::Launchable {
  CUkern_st(CUlib_st& library, size_t index);

  CUlib_st& library;
  // For each device.
  std::vector<ptxd::shim::Preferences> preferences;
};

// A source that becomes a module in each context that uses it.
struct CUlib_st {
 public:
  explicit CUlib_st(std::shared_ptr<const ptxd::shim::Source> source);
  ~CUlib_st();

  // Takes no lock after the first call for a context.
  CUmod_st& ModuleIn(ptxd::shim::Context& context);

  const std::shared_ptr<const ptxd::shim::Source> source;
  // In the manifest's order.
  std::deque<CUkern_st> kernels;
  ptxd::shim::ManagedVariables managed;

 private:
  std::mutex mutex_;
  std::atomic<CUmod_st*> modules_ = nullptr;
};

namespace ptxd::shim {

// The function for a handle that may be a CUkernel, which then stands for its function in
// `context`.
Function& FunctionIn(Context& context, CUfunction handle);

inline bool HasKind(const void* handle, Launchable::Kind kind) {
  return handle != nullptr && std::memcmp(handle, &kind, sizeof kind) == 0;
}
inline bool IsFunction(const void* handle) { return HasKind(handle, Launchable::Kind::kFunction); }
inline bool IsKernel(const void* handle) { return HasKind(handle, Launchable::Kind::kKernel); }
inline bool IsLaunchable(const void* handle) { return IsFunction(handle) || IsKernel(handle); }

// Fails, and says why, if a block cannot have that much shared memory beside the function's own.
CUresult CheckSharedFits(const Function& function, size_t dynamic_shared);

// Takes either kind of handle, enters the function's context, and loads the function.
CUresult EnterFunction(CUfunction handle, Function** function);

}  // namespace ptxd::shim
