#include "tests/execution/harness.h"

#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <format>
#include <fstream>
#include <functional>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "proto/target.h"
#include "tests/execution/driver.h"

namespace ptxd::execution {
namespace {

constexpr int kJitErrorLogBuffer = 5;
constexpr int kJitErrorLogBufferSize = 6;
constexpr int kMaxDynamicSharedSize = 8;

void Check(int result, const char* call) {
  if (result != 0) ADD_FAILURE() << call << ": " << ErrorName(result);
}

Outcome Attempt(const std::function<int()>& calls) {
  testing::internal::CaptureStderr();
  const int result = calls();
  const std::string printed = testing::internal::GetCapturedStderr();
  return {result, ErrorName(result) + "\n" + printed};
}

int RunKernel(void* module, const std::string& kernel, const Shape& shape,
              std::vector<Argument>& arguments) {
  void* function = nullptr;
  if (const int result = Cuda().ModuleGetFunction(&function, module, kernel.c_str())) return result;
  if (shape.dynamic_shared > 0) {
    const int result =
        Cuda().FuncSetAttribute(function, kMaxDynamicSharedSize, shape.dynamic_shared);
    if (result != 0) return result;
  }
  std::vector<void*> pointers;
  pointers.reserve(arguments.size());
  for (Argument& argument : arguments) pointers.push_back(argument.bytes.data());
  const auto& [grid, block, shared, cooperative] = shape;
  const int launched =
      cooperative
          ? Cuda().LaunchCooperativeKernel(function, grid.x, grid.y, grid.z, block.x, block.y,
                                           block.z, shared, nullptr, pointers.data())
          : Cuda().LaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared,
                                nullptr, pointers.data(), nullptr);
  const int finished = Cuda().CtxSynchronize();
  return launched != 0 ? launched : finished;
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Configuration& configuration) {
  out << configuration.target;
  return configuration.wave_mode == "auto" ? out : out << '_' << configuration.wave_mode;
}

std::vector<Configuration> EveryTarget() {
  std::vector<Configuration> all;
  for (const std::string& name : DeviceNames()) all.push_back({static_cast<int>(all.size()), name});
  return all;
}

std::vector<Configuration> EveryWaveMode() {
  std::vector<Configuration> all;
  for (const Configuration& automatic : EveryTarget()) {
    all.push_back(automatic);
    const Target* target = FindTarget(automatic.target);
    if (OnNvidia() || (target != nullptr && target->wave_size == 32)) continue;
    all.push_back({automatic.device, automatic.target, "paired"});
    all.push_back({automatic.device, automatic.target, "sparse"});
  }
  return all;
}

void Select(const Configuration& configuration) {
  void* context = nullptr;
  Check(Cuda().DevicePrimaryCtxRetain(&context, configuration.device), "cuDevicePrimaryCtxRetain");
  Check(Cuda().CtxSetCurrent(context), "cuCtxSetCurrent");
  setenv("PTXD_WAVE_MODE", configuration.wave_mode.c_str(), 1);
}

std::string Header(int sm) {
  return std::format(".version {}\n.target sm_{}\n.address_size 64\n", sm > 90 ? "9.0" : "8.7", sm);
}

Memory::Memory(const void* data, size_t size) {
  Check(Cuda().MemAlloc(&address_, size), "cuMemAlloc");
  Check(Cuda().MemcpyHtoD(address_, data, size), "cuMemcpyHtoD");
}

Memory::~Memory() { Cuda().MemFree(address_); }

void CopyToHost(void* data, uint64_t address, size_t size) {
  Check(Cuda().MemcpyDtoH(data, address, size), "cuMemcpyDtoH");
}

Module::Module(const std::string& ptx) {
  if (const std::string folder = Setting("PTXD_TEST_KEEP"); !folder.empty()) {
    std::ofstream(std::format("{}/{:016x}.ptx", folder, std::hash<std::string>()(ptx))) << ptx;
  }
  std::array<char, 8192> log{};
  std::array options = {kJitErrorLogBuffer, kJitErrorLogBufferSize};
  std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
  const Driver& cuda = Cuda();
  load_ = Attempt([&] {
    return cuda.ModuleLoadDataEx(&handle_, ptx.c_str(), options.size(), options.data(),
                                 values.data());
  });
  load_.message += log.data();
}

Module::~Module() {
  if (load_.ok()) Cuda().ModuleUnload(handle_);
}

bool Module::Launch(const std::string& kernel, const Shape& shape,
                    std::vector<Argument> arguments) const {
  if (!load_.ok()) {
    ADD_FAILURE() << "the module of " << kernel << " did not load: " << load_.message;
    return false;
  }
  const int result = RunKernel(handle_, kernel, shape, arguments);
  Check(result, kernel.c_str());
  return result == 0;
}

Outcome Module::TryLaunch(const std::string& kernel, const Shape& shape,
                          std::vector<Argument> arguments) const {
  if (!load_.ok()) return load_;
  return Attempt([&] { return RunKernel(handle_, kernel, shape, arguments); });
}

void ExpectFault(const std::function<Outcome()>& launch,
                 const testing::Matcher<const std::string&>& message) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto report = [&] {
    const Outcome outcome = launch();
    std::cerr << outcome.message;
    std::exit(outcome.ok() ? 0 : 1);
  };
  EXPECT_EXIT(report(), testing::ExitedWithCode(1), message);
}

uint64_t Module::Global(const std::string& name) const {
  uint64_t address = 0;
  size_t size = 0;
  Check(Cuda().ModuleGetGlobal(&address, &size, handle_, name.c_str()), "cuModuleGetGlobal");
  return address;
}

int Module::Attribute(const std::string& kernel, int attribute) const {
  void* function = nullptr;
  int value = 0;
  Check(Cuda().ModuleGetFunction(&function, handle_, kernel.c_str()), "cuModuleGetFunction");
  Check(Cuda().FuncGetAttribute(&value, attribute, function), "cuFuncGetAttribute");
  return value;
}

}  // namespace ptxd::execution
