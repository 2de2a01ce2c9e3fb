// The exports that entry_points.inc describes.
#include <atomic>

#include "client/nvml/library.h"
#include "client/shim/support.h"

namespace ptxd::nvml {

#define CALL(name, function) PTXD_EXPORT_AS(nvml##name, function)
#define LACKED(name)                       \
  PTXD_LACKED Status nvml##name() {        \
    static std::atomic_flag said;          \
    shim::Unsupported(said, "nvml" #name); \
    return kNotSupported;                  \
  }

extern "C" {
#include "client/nvml/entry_points.inc"
}

}  // namespace ptxd::nvml
