#include <csignal>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include "tests/shim/fixture.h"

namespace ptxd::test {
namespace {

using Threads = ShimTest;

TEST(ManyThreads, StartLoadAndLaunchOnTwoTargetsAtOnce) {
  SHIM_ONLY();
  InNewProcess({}, [] {
    constexpr int kThreads = 12, kLaunches = 25;
    std::promise<CUlibrary> loaded;
    const std::shared_future<CUlibrary> library = loaded.get_future();
    std::vector<std::jthread> threads;
    threads.reserve(kThreads);
    for (int t = 0; t < kThreads; ++t) {
      threads.emplace_back([&, t] {
        CUcontext context;
        EXPECT_OK(cuInit(0));
        EXPECT_OK(cuDevicePrimaryCtxRetain(&context, t % 2));
        EXPECT_OK(cuCtxSetCurrent(context));
        if (t == 0) {
          CUlibrary shared = nullptr;
          EXPECT_OK(cuLibraryLoadData(&shared, CommonPtx().c_str(), nullptr, nullptr, 0, nullptr,
                                      nullptr, 0));
          loaded.set_value(shared);
        }
        CUkernel peek;
        ASSERT_OK(cuLibraryGetKernel(&peek, library.get(), "peek"));
        CUmodule own = Load(CommonPtx());
        for (int i = 0; i < kLaunches; ++i) {
          EXPECT_EQ(Ask(reinterpret_cast<CUfunction>(peek)), 207);
          EXPECT_EQ(Ask(Get(own, "bump")), 8 + i);
        }
        EXPECT_OK(cuModuleUnload(own));
      });
    }
  });
}

TEST_F(Threads, ASlowCompileHoldsUpNoLaunch) {
  SHIM_ONLY();
  CUmodule module = Load(CommonPtx() + ".visible .entry never_seen() { ret; }");
  CUfunction bump = Get(module, "bump");
  SharedDaemon().process().Signal(SIGSTOP);
  std::future<CUfunction> slow =
      std::async(std::launch::async, [&] { return Get(module, "never_seen"); });
  for (uint32_t i = 0; i < 20; ++i) {
    EXPECT_EQ(slow.wait_for(std::chrono::milliseconds(5)), std::future_status::timeout);
    EXPECT_EQ(Get(module, "bump"), bump);
    EXPECT_EQ(Ask(bump), 8 + i);
  }
  SharedDaemon().process().Signal(SIGCONT);
  EXPECT_NE(slow.get(), nullptr);
}

}  // namespace
}  // namespace ptxd::test
