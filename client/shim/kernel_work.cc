// A launch as a graph's node. Its kernel is loaded, and its shape checked, when the node is made.
#include <algorithm>
#include <cstring>
#include <utility>

#include "client/shim/launch.h"
#include "client/shim/module.h"
#include "client/shim/support.h"
#include "client/shim/work.h"

namespace ptxd::shim {
namespace {

class KernelWork : public Work {
 public:
  explicit KernelWork(const CUDA_KERNEL_NODE_PARAMS& kernel)
      : Work({.type = CU_GRAPH_NODE_TYPE_KERNEL, .kernel = kernel}, Form::kNode) {}

  HipError AddTo(const HipPlace& at) const override {
    const HipKernelNode node = ToHip();
    return hip.hipGraphAddKernelNode(at.node, at.graph, at.after, at.count, &node);
  }

  // HIP 6 checks the new shape against the old function, so that must stay.
  bool Replace(const Work& old, HipGraphExec exec, HipNode node) const override {
    const auto& was = static_cast<const KernelWork&>(old);
    const HipKernelNode before = was.ToHip(), now = ToHip();
    if (before.function != now.function) return false;
    const bool same =
        std::ranges::equal(before.grid, now.grid) && std::ranges::equal(before.block, now.block) &&
        before.shared_bytes == now.shared_bytes && was.arguments.packed == arguments.packed;
    return same || hip.hipGraphExecKernelNodeSetParams(exec, node, &now) == HipError::kSuccess;
  }

  // HIP 6 takes a node's cooperative attribute and ignores it.
  CUresult Enqueue(const Stream& stream) const override {
    const HipKernelNode n = ToHip();
    return stream.context->Check(hip.hipModuleLaunchCooperativeKernel(
        function, n.grid[0], n.grid[1], n.grid[2], n.block[0], n.block[1], n.block[2],
        n.shared_bytes, stream.stream, const_cast<void**>(n.parameters)));
  }

  HipFunction function = nullptr;
  unsigned block_x = 0;
  unsigned shared_bytes = 0;
  Arguments arguments;
  KernelAttributes attributes;

 private:
  // Not as `extra`, with which HIP 6 does not see that a kernel needs its heap.
  HipKernelNode ToHip() const {
    const CUDA_KERNEL_NODE_PARAMS& k = given.kernel;
    return {.block = {block_x, k.blockDimY, k.blockDimZ},
            .function = function,
            .grid = {k.gridDimX, k.gridDimY, k.gridDimZ},
            .parameters = arguments.pointers.data(),
            .shared_bytes = shared_bytes};
  }
};

CUresult EnterContextOf(CUfunction handle, Context* named, Context** context) {
  if (!IsLaunchable(handle)) return handle ? CUDA_ERROR_INVALID_HANDLE : CUDA_ERROR_INVALID_VALUE;
  *context = IsFunction(handle) ? &handle->module.context : named;
  return *context != nullptr ? (*context)->Enter() : EnterCurrent(context);
}

}  // namespace

Arguments& Arguments::operator=(const Arguments& other) {
  if (this == &other) return *this;
  packed = other.packed;
  pointers = other.pointers;
  for (void*& pointer : pointers) {
    pointer = packed.data() + (static_cast<const char*>(pointer) - other.packed.data());
  }
  return *this;
}

CUresult MakeKernelWork(const CUDA_KERNEL_NODE_PARAMS& k, SharedWork* work) {
  const CUfunction handle = k.func != nullptr ? k.func : reinterpret_cast<CUfunction>(k.kern);
  auto made = std::make_shared<KernelWork>(k);
  PTXD_TRY(EnterContextOf(handle, k.ctx, &made->context));
  PreparedLaunch launch;
  PTXD_TRY(PrepareLaunch(
      *made->context, handle,
      {k.gridDimX, k.gridDimY, k.gridDimZ, k.blockDimX, k.blockDimY, k.blockDimZ, k.sharedMemBytes},
      &launch));
  const Code& code = *launch.code;
  made->function = launch.function;
  made->block_x = launch.block_x;
  made->shared_bytes = launch.shared_bytes;

  // Neither is ever empty.
  auto& [packed, pointers] = made->arguments;
  packed.resize(code.parameter_bytes + 1);
  pointers.resize(code.info->parameter_count + 1, packed.data());
  PTXD_TRY(PackParameters(launch, k.kernelParams, k.extra, packed.data()));
  for (size_t i = 0; i < code.info->parameter_count; ++i) {
    pointers[i] = packed.data() + code.info->parameter_offsets[i];
  }

  Function& function = FunctionIn(*made->context, handle);
  Library* library = function.module.library;
  CUDA_KERNEL_NODE_PARAMS& shown = made->given.kernel;
  shown.func = &function;
  shown.kern = library != nullptr ? &library->kernels[function.index] : nullptr;
  shown.ctx = made->context;
  shown.kernelParams = shown.extra = nullptr;
  return Put(work, made);
}

const KernelAttributes& AttributesOf(const Work& kernel) {
  return static_cast<const KernelWork&>(kernel).attributes;
}

const Arguments& ArgumentsOf(const Work& kernel) {
  return static_cast<const KernelWork&>(kernel).arguments;
}

CUresult WithAttributes(const Work& kernel, const KernelAttributes& attributes, SharedWork* work) {
  auto made = std::make_shared<KernelWork>(static_cast<const KernelWork&>(kernel));
  made->attributes = attributes;
  const auto cooperative = attributes.find(CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
  const bool is_call = cooperative != attributes.end() && cooperative->second.cooperative != 0;
  if (is_call && !made->context->device.properties.cooperative_launch) {
    return PTXD_UNSUPPORTED("a cooperative launch on this GPU");
  }
  made->form = is_call ? Work::Form::kCall : Work::Form::kNode;
  return Put(work, made);
}

}  // namespace ptxd::shim
