#include "client/cudart/registry.h"

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "client/cudart/entry.h"

namespace ptxd::cudart {
namespace {

class Binary;

// A kernel or a variable.
struct Symbol {
  Binary& binary;
  const char* name;
  bool is_kernel = false;
  // What the program calls it by. For a managed variable, null until its binary is loaded.
  const void* host = nullptr;
  // Where the program keeps a managed variable's address.
  void** managed = nullptr;
  std::atomic<CUkernel> kernel = nullptr;
};

// Several binaries may register one address, as when each instantiates the same template.
class Index {
 public:
  void Add(Symbol& symbol) {
    const std::lock_guard lock(mutex_);
    by_host_.emplace(symbol.host, &symbol);
  }

  void Remove(const Symbol& symbol) {
    const std::lock_guard lock(mutex_);
    hosts_.erase(symbol.kernel);
    for (auto [it, end] = by_host_.equal_range(symbol.host); it != end; ++it) {
      if (it->second == &symbol) return static_cast<void>(by_host_.erase(it));
    }
  }

  Symbol* Find(const void* host) {
    const std::shared_lock lock(mutex_);
    const auto found = by_host_.find(host);
    return found != by_host_.end() ? found->second : nullptr;
  }

  void Resolve(Symbol& symbol, CUkernel kernel) {
    const std::lock_guard lock(mutex_);
    hosts_[kernel] = symbol.host;
    symbol.kernel = kernel;
  }

  const void* HostOf(CUkernel kernel) {
    const std::shared_lock lock(mutex_);
    const auto found = hosts_.find(kernel);
    return found != hosts_.end() ? found->second : nullptr;
  }

 private:
  std::shared_mutex mutex_;
  std::unordered_map<CUkernel, const void*> hosts_;
  std::unordered_multimap<const void*, Symbol*> by_host_;
};

Index& index() {
  static auto* const index = new Index;
  return *index;
}

// One fatbin, as a library of the driver's.
class Binary {
 public:
  explicit Binary(const void* image) : image_(image) {}

  ~Binary() {
    for (const Symbol& symbol : symbols_) index().Remove(symbol);
    if (library_ != nullptr) cuLibraryUnload(library_);
  }

  void Add(const char* name, bool is_kernel, const void* host, void** managed = nullptr) {
    Symbol& symbol = symbols_.emplace_back(*this, name, is_kernel, host, managed);
    if (host != nullptr) index().Add(symbol);
  }

  // After a failure, the next call tries again.
  CUresult Load(CUlibrary* library) {
    const std::lock_guard lock(mutex_);
    if (library_ == nullptr) {
      PTXD_TRY(cuLibraryLoadData(&library_, image_, nullptr, nullptr, 0, nullptr, nullptr, 0));
    }
    return Put(library, library_);
  }

  CUresult PlaceManaged() {
    CUlibrary library;
    PTXD_TRY(Load(&library));
    const std::lock_guard lock(mutex_);
    for (Symbol& symbol : symbols_) {
      if (symbol.host != nullptr || symbol.managed == nullptr) continue;
      CUdeviceptr address = 0;
      PTXD_TRY(cuLibraryGetManaged(&address, nullptr, library, symbol.name));
      symbol.host = *symbol.managed = reinterpret_cast<void*>(address);
      index().Add(symbol);
    }
    return CUDA_SUCCESS;
  }

 private:
  const void* const image_;
  std::deque<Symbol> symbols_;
  std::mutex mutex_;
  CUlibrary library_ = nullptr;
};

CUresult InitModule(Binary* binary) { return binary->PlaceManaged(); }

}  // namespace

CUresult ResolveFunction(CUfunction* function) {
  Symbol* symbol = index().Find(*function);
  if (symbol == nullptr)
    return *function != nullptr ? CUDA_SUCCESS : cudaErrorInvalidDeviceFunction;
  if (!symbol->is_kernel) return cudaErrorInvalidDeviceFunction;
  CUkernel kernel = symbol->kernel;
  if (kernel == nullptr) {
    CUlibrary library;
    PTXD_TRY(symbol->binary.Load(&library));
    const CUresult result = cuLibraryGetKernel(&kernel, library, symbol->name);
    if (result == CUDA_ERROR_NOT_FOUND) {
      return shim::Fail(CUDA_ERROR_NO_BINARY_FOR_GPU, "the program's PTX lacks kernel '%s'",
                        shim::Readable(symbol->name).c_str());
    }
    PTXD_TRY(result);
    index().Resolve(*symbol, kernel);
  }
  return Put(function, reinterpret_cast<CUfunction>(kernel));
}

const void* HostFunctionOf(CUkernel kernel) { return index().HostOf(kernel); }

CUresult FindSymbol(const void* host, CUdeviceptr* address, size_t* size) {
  const Symbol* symbol = index().Find(host);
  if (symbol == nullptr || symbol->is_kernel) return cudaErrorInvalidSymbol;
  CUlibrary library;
  PTXD_TRY(symbol->binary.Load(&library));
  const CUresult result = cuLibraryGetGlobal(address, size, library, symbol->name);
  return result == CUDA_ERROR_NOT_FOUND ? cudaErrorInvalidSymbol : result;
}

// The calls that a CUDA compiler generates. They have further parameters, which say nothing that
// the PTX does not.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

void* __cudaRegisterFatBinary(const void* image) { return new Binary(image); }

void __cudaRegisterFatBinaryEnd(void* /*binary*/) {}

// At exit other threads may still launch.
void __cudaUnregisterFatBinary(void* binary) {
  int count;
  if (cuDeviceGetCount(&count) != CUDA_ERROR_DEINITIALIZED) delete static_cast<Binary*>(binary);
}

void __cudaRegisterFunction(void* binary, const void* host, const char*, const char* name) {
  static_cast<Binary*>(binary)->Add(name, /*is_kernel=*/true, host);
}

void __cudaRegisterVar(void* binary, const void* host, const char*, const char* name) {
  static_cast<Binary*>(binary)->Add(name, /*is_kernel=*/false, host);
}

void __cudaRegisterManagedVar(void* binary, void** pointer, const char*, const char* name) {
  static_cast<Binary*>(binary)->Add(name, /*is_kernel=*/false, nullptr, pointer);
}

// Comes before the host touches a managed variable.
char __cudaInitModule(void* binary) {
  const CUresult result =
      Entry<InitModule, Needs::kContext, false>::Call(static_cast<Binary*>(binary));
  return result == CUDA_SUCCESS ? 1 : 0;
}

// The program asks only once and keeps the answer, so nothing that can fail is done here. A launch
// takes the host function as well as any handle.
CUresult __cudaGetKernel(const void** kernel, const void* host) { return Put(kernel, host); }

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier)
}  // namespace ptxd::cudart
