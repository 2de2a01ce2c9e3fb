#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "tests/gpu/dispatch/launch.h"
#include "tests/gpu/hip/capture.h"
#include "tests/gpu/hip/commands.h"
#include "tests/gpu/hip/runtime.h"
#include "tests/gpu/loader/code_object.h"
#include "tests/gpu/machine/fault.h"

namespace ptxd::test_gpu {

struct Function {
  std::weak_ptr<Module> module;
  const Kernel& kernel;
};

namespace {

Handles<Module>& modules = *new Handles<Module>;
Handles<Function>& functions = *new Handles<Function>;

}  // namespace

struct Module {
  Module(Device& device, const void* image)
      : device(device), object(image, device.target, device.ordinal, Runtime::Get().space) {}
  Module(const Module&) = delete;
  ~Module() {
    for (const auto& [kernel, function] : given) functions.Take(function);
  }

  Device& device;
  CodeObject object;
  std::mutex mutex;
  std::map<const Kernel*, Function*> given;
};

namespace {

template <typename Call>
Error OnKernel(const Function* handle, const Call& call) {
  const std::shared_ptr<Function> function = functions.Find(handle);
  const std::shared_ptr<Module> module = function ? function->module.lock() : nullptr;
  return module ? call(module, function->kernel) : Error::kInvalidHandle;
}

Error ErrorOf(Fault::Kind kind) {
  switch (kind) {
    case Fault::kInstruction:
      return Error::kIllegalInstruction;
    case Fault::kAddress:
      return Error::kIllegalAddress;
    case Fault::kDeadlock:
      return Error::kLaunchTimeOut;
    default:
      return Error::kLaunchFailure;
  }
}

Error CheckShape(const Launch& launch) {
  const Kernel& kernel = launch.kernel;
  for (int i = 0; i < 3; ++i) {
    if (launch.grid[i] == 0 || launch.block[i] == 0 || launch.block[i] > kMaxBlockThreads) {
      return Error::kInvalidValue;
    }
    if (u64{launch.grid[i]} * launch.block[i] > LowBits(32)) return Error::kInvalidConfiguration;
  }
  const u64 threads = Volume(launch.block);
  const u64 blocks = BlocksPerComputeUnit(kernel, threads, launch.dynamic_lds_size);
  if (blocks == 0) return Error::kInvalidValue;
  if (threads > kernel.max_threads) return Error::kLaunchFailure;
  if (kernel.required_block != Shape{} && kernel.required_block != launch.block) {
    return Error::kInvalidValue;
  }
  const auto calls_host = [](const Argument& argument) {
    return argument.kind == "hidden_hostcall_buffer";
  };
  if (!HasPcieAtomics() && std::ranges::any_of(kernel.arguments, calls_host))
    return Error::kIllegalState;
  if (kernel.descriptor.scratch_size > kMaxScratchBytes) return Error::kLaunchOutOfResources;
  return launch.cooperative && Volume(launch.grid) > blocks * kComputeUnits
             ? Error::kCooperativeLaunchTooLarge
             : Error::kSuccess;
}

// `extra` must be exactly: 1, the buffer, 2, its size, 3.
Error CopyArguments(void** parameters, void** extra, Launch& launch) {
  if (extra != nullptr && (parameters != nullptr || AddressOf(extra[0]) != 1 ||
                           AddressOf(extra[2]) != 2 || AddressOf(extra[4]) != 3)) {
    return Error::kInvalidValue;
  }
  launch.arguments.resize(launch.kernel.arguments_size);
  for (const Argument& argument : launch.kernel.arguments) {
    if (argument.hidden()) continue;
    const void* value = nullptr;
    if (parameters != nullptr) {
      value = *parameters++;
    } else if (extra != nullptr &&
               argument.offset + argument.size <= *static_cast<size_t*>(extra[3])) {
      // HIP would read past a short buffer.
      value = static_cast<const u8*>(extra[1]) + argument.offset;
    }
    if (value == nullptr) return Error::kInvalidValue;
    std::memcpy(launch.arguments.data() + argument.offset, value, argument.size);
  }
  return Error::kSuccess;
}

void RunOn(Device& device, const Launch& launch) {
  if (device.PeekFault() != Error::kSuccess) return;
  try {
    Run(launch);
  } catch (const Fault& fault) {
    Report(fault.what());
    device.SetFault(ErrorOf(fault.kind()));
  }
}

Error Prepare(const KernelNode& node, bool cooperative, Command* command) {
  return OnKernel(node.function, [&](const std::shared_ptr<Module>& owner, const Kernel& kernel) {
    Device& device = owner->device;
    Launch launch = {.kernel = kernel,
                     .target = device.target,
                     .space = Runtime::Get().space,
                     .heap = device.heap,
                     .device = device.ordinal,
                     .grid = std::to_array(node.grid),
                     .block = std::to_array(node.block),
                     .dynamic_lds_size = node.lds_size,
                     .stack_size = device.stack_size,
                     .cooperative = cooperative};
    Error error = CheckShape(launch);
    if (error == Error::kSuccess) error = CopyArguments(node.parameters, node.extra, launch);
    if (error != Error::kSuccess) return error;
    return Give(command, [weak = std::weak_ptr(owner), launch = std::move(launch)](Stream& stream) {
      const std::shared_ptr<Module> module = modules.Find(weak.lock().get());
      if (!module) Die("a graph is launched after the module of one of its kernels was unloaded");
      if (&module->device != &stream.device) return Error::kInvalidDevice;
      Launch now = launch;
      now.reachable_devices = stream.device.reachable_devices;
      stream.Push([module, now = std::move(now)] { RunOn(module->device, now); });
      return Error::kSuccess;
    });
  });
}

}  // namespace

Error MakeLaunch(const KernelNode& node, Command* command) {
  return Prepare(node, /*cooperative=*/false, command);
}

uint64_t ptxd_test_gpu_instructions() { return ExecutedInstructions(); }

Error hipModuleLoadData(Module** module, const void* image) {
  CheckAlive();
  if (module == nullptr || image == nullptr) return Error::kInvalidValue;
  return OnDevice([&](Device& device) {
    try {
      return Give(module, modules.Add(std::make_shared<Module>(device, image)));
    } catch (const LoadError& error) {
      Report(std::string("cannot load a code object: ") + error.what());
      return dynamic_cast<const WrongTarget*>(&error) ? Error::kNoBinaryForGpu
                                                      : Error::kInvalidImage;
    }
  });
}

// Queued launches keep the module until they are done.
Error hipModuleUnload(Module* module) {
  CheckAlive();
  return modules.Take(module) ? Error::kSuccess : Error::kNotFound;
}

Error hipModuleGetFunction(Function** function, Module* module, const char* name) {
  CheckAlive();
  const std::shared_ptr<Module> found = modules.Find(module);
  if (!found) return Error::kInvalidHandle;
  if (name == nullptr) return Error::kInvalidValue;
  const Kernel* kernel = found->object.FindKernel(name);
  if (kernel == nullptr) return Error::kNotFound;
  const std::lock_guard lock(found->mutex);
  Function*& given = found->given[kernel];
  if (given == nullptr) given = functions.Add(std::make_shared<Function>(found, *kernel));
  return Give(function, given);
}

Error hipModuleGetGlobal(void** address, size_t* size, Module* module, const char* name) {
  CheckAlive();
  const std::shared_ptr<Module> found = modules.Find(module);
  if (!found) return Error::kInvalidHandle;
  if (address == nullptr || size == nullptr || name == nullptr) return Error::kInvalidValue;
  const CodeObject::Variable* variable = found->object.FindVariable(name);
  if (variable == nullptr) return Error::kNotFound;
  *size = variable->size;
  return Give(address, PointerTo(variable->address));
}

Error hipFuncGetAttribute(int* value, int attribute, Function* function) {
  CheckAlive();
  return OnKernel(function, [&](const std::shared_ptr<Module>&, const Kernel& kernel) {
    const KernelDescriptor& descriptor = kernel.descriptor;
    // In the order of hipFunction_attribute, as far as the registers.
    const u32 values[] = {kernel.max_threads, descriptor.lds_size, 0, descriptor.scratch_size,
                          kernel.vgprs};
    if (static_cast<size_t>(attribute) >= std::size(values)) return Error::kInvalidValue;
    return Give(value, values[attribute]);
  });
}

Error hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function* function,
                                                         int threads, size_t lds_size) {
  CheckAlive();
  if (threads <= 0) return Error::kInvalidValue;
  return OnKernel(function, [&](const std::shared_ptr<Module>&, const Kernel& kernel) {
    return Give(blocks, lds_size > kernel.target->lds_bytes
                            ? 0
                            : BlocksPerComputeUnit(kernel, threads, lds_size));
  });
}

Error hipModuleLaunchKernel(Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                            unsigned x, unsigned y, unsigned z, unsigned lds_size, Stream* stream,
                            void** parameters, void** extra) {
  CheckAlive();
  const KernelNode node = {{x, y, z},  extra,   function, {grid_x, grid_y, grid_z},
                           parameters, lds_size};
  return Submit(stream, [&](Command* command) { return MakeLaunch(node, command); });
}

// HIP runs it at once, even in a stream that is being captured.
Error hipModuleLaunchCooperativeKernel(Function* function, unsigned grid_x, unsigned grid_y,
                                       unsigned grid_z, unsigned x, unsigned y, unsigned z,
                                       unsigned lds_size, Stream* stream, void** parameters) {
  CheckAlive();
  const KernelNode node = {{x, y, z},  nullptr, function, {grid_x, grid_y, grid_z},
                           parameters, lds_size};
  return OnStream(stream, [&](Stream& found) {
    Command command;
    const Error error = Prepare(node, /*cooperative=*/true, &command);
    return error == Error::kSuccess ? command(found) : error;
  });
}

}  // namespace ptxd::test_gpu
