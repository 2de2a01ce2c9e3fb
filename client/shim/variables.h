// Where a module's variables are.
#pragma once

#include <mutex>
#include <vector>

#include "client/shim/context.h"
#include "client/shim/source.h"

namespace ptxd::shim {

// The memory of a module's managed variables. The modules of one library share it, on whichever
// device they are.
struct ManagedVariables {
  ~ManagedVariables();

  std::mutex mutex;
  // By index in the manifest. Zero for the other variables, and empty before the first use.
  std::vector<CUdeviceptr> addresses;
};

// The addresses of all variables, by index in the manifest, for one resident object.
class Variables {
 public:
  Variables() = default;
  ~Variables();
  Variables(const Variables&) = delete;
  Variables& operator=(const Variables&) = delete;

  // Finds them in the resident object, which has just been loaded, and moves the managed ones out.
  CUresult Place(Context& context, const Source& source, HipModule resident,
                 ManagedVariables& managed);

  CUdeviceptr address(size_t index) const { return addresses_[index]; }

  // Points a loaded object's import tables at these variables.
  CUresult FillImports(Context& context, const Source& source, const ptxd_object& object,
                       HipModule loaded) const;

 private:
  std::vector<CUdeviceptr> addresses_;
  // Those that are in the resident object.
  std::vector<CUdeviceptr> recorded_;
};

}  // namespace ptxd::shim
