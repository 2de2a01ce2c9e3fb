// Tests of the driver API, linked to libcuda.so.1 as any program is. They run on the shim with two
// test GPUs, a gfx1100 and a gfx942. Where LD_LIBRARY_PATH leads to NVIDIA's driver instead, those
// that describe CUDA itself check that description, and the rest are skipped.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <future>
#include <ostream>
#include <string>
#include <vector>

#include "client/shim/api/cuda.h"
#include "tests/support/daemon.h"
#include "tests/support/process.h"

// The toolchain's folder, which the build gives and the linter does not.
#ifndef PTXD_ENV
#define PTXD_ENV ""
#endif

#define ASSERT_OK(...) ASSERT_EQ((__VA_ARGS__), CUDA_SUCCESS)
#define EXPECT_OK(...) EXPECT_EQ((__VA_ARGS__), CUDA_SUCCESS)
#define SHIM_ONLY() \
  if (::ptxd::test::OnNvidia()) GTEST_SKIP()

void PrintTo(CUresult result, std::ostream* out);

namespace ptxd::test {

using Words = std::vector<uint32_t>;

bool OnNvidia();

// The daemon that all tests share. Not for use inside InNewProcess.
Daemon& SharedDaemon();

// One of `ptxctl stats`, from the daemon that the environment names.
int Counter(const std::string& name, const Environment& environment = {});

// Runs `body` in a process that has not called cuInit, and returns its stderr. That process runs
// the test's code before this call too, but not the bodies of earlier calls, and ends after `body`.
// So check what it returns with EXPECT_SAID, which does nothing there.
std::string InNewProcess(const Environment& environment, const std::function<void()>& body);
bool IsNewProcess();
#define EXPECT_SAID(text, ...)                                        \
  do {                                                                \
    const std::string said_text = (text);                             \
    if (!::ptxd::test::IsNewProcess() && !::ptxd::test::OnNvidia()) { \
      EXPECT_THAT(said_text, ::testing::AllOf(__VA_ARGS__));          \
    }                                                                 \
  } while (false)

std::string StderrOf(const std::function<void()>& body);

// After a header for sm_80.
std::string Ptx(const std::string& body);

// Kernels that many tests use:
//   fill(u8 a, u64 out, u16 b, u32 c)   out[thread of the grid] = a + b + c + that index
//   reverse(u64 out)                    out[t] = threads - 1 - t, through dynamic shared memory
//   bump(u64 out)                       out[0] = ++counter, which starts at 7
//   peek(u64 out)                       out[0] = counter + table[1], which starts at 200
const std::string& CommonPtx();

// These fail the test if the driver refuses.
CUcontext NewContext(CUdevice device = 0);
// It does not keep in order with the legacy stream.
CUstream NewStream();
CUmodule Load(const std::string& ptx);
CUfunction Get(CUmodule module, const char* name);
CUdeviceptr Upload(const Words& words);
Words Download(CUdeviceptr address, size_t count);
int Attribute(CUfunction function, CUfunction_attribute attribute);
// Runs a kernel of one pointer on one thread, and returns the word that it wrote.
uint32_t Ask(CUfunction function);

// Launches a kernel of one pointer in one block.
CUresult LaunchBlock(CUfunction function, CUdeviceptr out, unsigned threads, unsigned shared = 0,
                     CUstream stream = nullptr);

// Holds up a stream until it is opened or destroyed.
class Gate {
 public:
  explicit Gate(CUstream stream);
  void Open() { opened_.set_value(); }

 private:
  std::promise<void> opened_;
};

// Each test has a context of its own on device 0.
class ShimTest : public testing::Test {
 protected:
  void SetUp() override { context_ = NewContext(); }
  void TearDown() override { EXPECT_OK(cuCtxDestroy(context_)); }

  CUcontext context_ = nullptr;
};

}  // namespace ptxd::test
