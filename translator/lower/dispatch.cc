#include "translator/lower/dispatch.h"

namespace ptxd::lower {

#define PTX_FORM(handler, ...) void Lower##handler(Emitter& e, const ptx::Instruction& in);
#include "translator/ptx/table/all.inc"

void Dispatch(Emitter& e, const ptx::Instruction& in) {
  static constexpr void (*kHandlers[])(Emitter&, const ptx::Instruction&) = {
#define PTX_FORM(handler, ...) Lower##handler,
#include "translator/ptx/table/all.inc"
  };
  kHandlers[in.spelling->form](e, in);
}

}  // namespace ptxd::lower
