#include "client/fatbin/device_runtime.h"

namespace ptxd::fatbin {

bool IsDeviceRuntime(std::string_view path) { return path.ends_with("libcudadevrt.a"); }

// The handle is the launch's workspace, or zero if the launch is not cooperative. The barrier has
// two of its words that CUDA's headers leave alone: the blocks that have arrived, and the round.
std::string_view DeviceRuntimePtx() {
  return R"(.ptxd_member .version 7.0
.target sm_70
.address_size 64

.visible .func (.param .b64 handle) cudaCGGetIntrinsicHandle(.param .b32 scope) {
  .reg .b32 %low, %high;
  .reg .b64 %workspace;
  mov.b32 %high, %envreg1;
  mov.b32 %low, %envreg2;
  mov.b64 %workspace, {%low, %high};
  st.param.b64 [handle], %workspace;
  ret;
}

.visible .func (.param .b32 status) cudaCGSynchronize(.param .b64 handle, .param .b32 flags) {
  .reg .pred %p;
  .reg .b32 %x, %y, %z, %round;
  .reg .b64 %workspace;
  ld.param.b64 %workspace, [handle];
  setp.eq.u64 %p, %workspace, 0;
  @%p trap;
  bar.sync 0;
  mov.u32 %x, %tid.x;
  mov.u32 %y, %tid.y;
  mov.u32 %z, %tid.z;
  lop3.b32 %x, %x, %y, %z, 0xfe;
  setp.ne.u32 %p, %x, 0;
  @%p bra DONE;
  mov.u32 %x, %nctaid.x;
  mov.u32 %y, %nctaid.y;
  mov.u32 %z, %nctaid.z;
  mul.lo.u32 %x, %x, %y;
  mad.lo.u32 %x, %x, %z, -1;
  ld.relaxed.gpu.global.u32 %round, [%workspace + 20];
  atom.acq_rel.gpu.global.inc.u32 %y, [%workspace + 16], %x;
  setp.eq.u32 %p, %y, %x;
  @%p red.release.gpu.global.add.u32 [%workspace + 20], 1;
WAIT:
  ld.acquire.gpu.global.u32 %y, [%workspace + 20];
  setp.eq.u32 %p, %y, %round;
  @%p bra WAIT;
DONE:
  bar.sync 0;
  st.param.b32 [status], 0;
  ret;
}
)";
}

}  // namespace ptxd::fatbin
