// The exports that entry_points.inc describes.
#include "client/cublas/entry.h"
#include "client/cublas/handle.h"
#include "client/cublas/legacy.h"
#include "client/cublas/library.h"
#include "client/cublas/routines.h"
#include "client/cublas/transfer.h"
#include "client/shim/support.h"

namespace ptxd::cublas {

#define DESCRIBE(symbol, is_wide, element, ...) \
  static constinit Routine symbol##_routine{    \
      .name = "cublas" #symbol, .wide = (is_wide), .type = (element), __VA_ARGS__};
#define EXPORT(name, ...) PTXD_EXPORT_AS(cublas##name, __VA_ARGS__)
#define ROUTINE(name, wide, function, type, ...) \
  DESCRIBE(name, wide, type, __VA_ARGS__) EXPORT(name, Entry<function, wide>::Run<&name##_routine>)
#define LEGACY(name, member, function, type, ...) \
  DESCRIBE(name, false, type, __VA_ARGS__)        \
  EXPORT(name, Legacy<function, type>::member<&name##_routine>)
#define LACKED(name, advice) \
  DESCRIBE(name, false, kS)  \
  PTXD_LACKED Status cublas##name() { return Refuse(name##_routine, advice); }

extern "C" {
#include "client/cublas/entry_points.inc"
}

}  // namespace ptxd::cublas
