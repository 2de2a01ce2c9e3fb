// Handles, modes, refusals, the legacy API, and the choice of a hipBLAS.
#include <cstdlib>
#include <filesystem>
#include <future>
#include <regex>
#include <string>
#include <thread>

#include "tests/cublas/fixture.h"
#include "tests/support/process.h"

namespace ptxd::test {
namespace {

using testing::HasSubstr;

class Handles : public CublasTest {
 protected:
  void Multiply() {
    const Operand a = Matrix(5, 3), b = Matrix(3, 7), c = Matrix(5, 7, kN, 0);
    Run("Sgemm_v2", kN, kN, 5, 7, 3, Scalar{kS, 1}, a, a.step(), b, b.step(), Scalar{kS, 0}, c,
        c.step());
    ExpectResult(c, *a * *b);
  }

  int Get(const std::string& name) {
    int value = -1;
    EXPECT_EQ(library_->Call("Get" + name, handle_, &value), 0);
    return value;
  }
};

PTXD_INSTANTIATE(Handles);

TEST_P(Handles, KeepModesAndPassThemOn) {
  constexpr int kTf32 = 3;
  const test_hipblas::Log* log = StandInLog("PTXD_HIPBLAS_LIBRARY");
  for (const int on : {0, 1, 0}) {
    for (const auto& [name, value] : {std::pair<std::string, int>("AtomicsMode", on),
                                      {"MathMode", on * kTf32},
                                      {"PointerMode_v2", on}}) {
      EXPECT_EQ(library_->Call("Set" + name, handle_, value), 0);
      EXPECT_EQ(library_->Call("Set" + name, handle_, -1), CUBLAS_STATUS_INVALID_VALUE);
      EXPECT_EQ(Get(name), value);
    }
    SetPointerMode(on);
    Multiply();
    if (log == nullptr) continue;
    EXPECT_EQ(log->atomics_mode, on);
    EXPECT_EQ(log->math_mode, on);
  }
}

TEST_P(Handles, MayBeFirstUsedUnderCapture) {
  UseFreshLibraries();
  captured_ = true;
  Multiply();
  EXPECT_EQ(forwarded_, GetParam() != Path::kOwn);
}

TEST_P(Handles, WorkInTheOrderOfTheirStream) {
  const Operand x = Vector(9);
  Run("Sscal_v2", 1, Scalar{kS, 1}, x, 1);
  const Operand y(kS, Layout::Vector(9, 1), *x);
  CUstream held = nullptr, given = nullptr;
  ASSERT_EQ(cuStreamCreate(&held, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
  std::promise<void> release;
  const auto wait = [](void* promise) {
    static_cast<std::promise<void>*>(promise)->get_future().wait();
  };
  ASSERT_EQ(cuLaunchHostFunc(held, wait, &release), CUDA_SUCCESS);
  EXPECT_EQ(library_->Call("SetStream_v2", handle_, held) |
                library_->Call("GetStream_v2", handle_, &given),
            0);
  EXPECT_EQ(given, held);
  Run("Sscal_v2", 9, Scalar{kS, 2}, y, 1);
  // Though called later, this comes first.
  EXPECT_EQ(library_->Call("SetStream_v2", handle_, stream_), 0);
  Run("Saxpy_v2", 9, Scalar{kS, 1}, x, x.step(), y, 1);
  EXPECT_EQ(cuStreamSynchronize(stream_), CUDA_SUCCESS);
  release.set_value();
  ExpectResult(y, 4.0 * *x);
  EXPECT_EQ(cuStreamDestroy(held), CUDA_SUCCESS);
}

TEST_P(Handles, KeepToTheirDeviceAndLeaveTheThreadsAlone) {
  const Operand x(kS, Layout::Vector(9, 1), DrawDense(kS, 9, 1));
  std::jthread([&] {
    CUcontext other = nullptr, current = nullptr;
    ASSERT_EQ(cuDevicePrimaryCtxRetain(&other, kGfx90a) | cuCtxSetCurrent(other), 0);
    const float two = 2;
    ExpectSuccess([&] { return library_->Call("Sscal_v2", handle_, 9, &two, x.data(), 1); });
    EXPECT_EQ(cuCtxGetCurrent(&current), CUDA_SUCCESS);
    EXPECT_EQ(current, other);
  }).join();
  ExpectResult(x, 2.0 * *x);
}

TEST_P(Handles, StartAContextWhereThereIsNoneAndAreFreed) {
  const test_hipblas::Log* log = StandInLog("PTXD_HIPBLAS_LIBRARY");
  const auto count = [&] { return log != nullptr ? log->handles.load() : 0; };
  const int before = count();
  std::jthread([&] {
    void* handle = nullptr;
    ASSERT_EQ(library_->Call("Create_v2", &handle), 0);
    CUdevice device = -1;
    EXPECT_EQ(cuCtxGetDevice(&device), CUDA_SUCCESS);
    EXPECT_EQ(device, 0);
    EXPECT_EQ(count(), before + (log != nullptr));
    EXPECT_EQ(library_->Call("Destroy_v2", handle), 0);
  }).join();
  EXPECT_EQ(count(), before);
}

TEST_P(Handles, RefuseByNameAndWriteNothing) {
  UseFreshLibraries();
  const Operand x = Matrix(4, 4);
  const Scalar one{kS, 1};
  const std::string said = StderrOf([&] {
    EXPECT_EQ(Try("Sgemm_v2", kN, kN, 4, 4, 4, one, x, 3, x, 4, one, x, 4),
              CUBLAS_STATUS_INVALID_VALUE);
    EXPECT_EQ(Try("Sgemm_v2", Int{7}, kN, 4, 4, 4, one, x, 4, x, 4, one, x, 4),
              CUBLAS_STATUS_INVALID_VALUE);
    EXPECT_EQ(Try("Sgemv_v2", kN, 4, 4, one, x, 4, x, 0, one, x, 1), CUBLAS_STATUS_INVALID_VALUE);
    EXPECT_EQ(Try("Strsm_v2", kLeft, kLower, kN, Int{0}, -1, 4, one, x, 4, x, 4),
              CUBLAS_STATUS_INVALID_VALUE);
    int info = 0;
    EXPECT_EQ(Try("SgeqrfBatched", 4, 4, x.pointers(), 3, x.pointers(), &info, 1),
              CUBLAS_STATUS_INVALID_VALUE);
    EXPECT_EQ(info, -4);
    for (int twice = 0; twice < 2; ++twice) {
      EXPECT_EQ(Try("GemmEx", kN, kN, 4, 4, 4, one, x, kH, 4, x, kB, 4, one, x, kS, 4,
                    CUBLAS_COMPUTE_32F, Int{-1}),
                CUBLAS_STATUS_NOT_SUPPORTED);
    }
    EXPECT_EQ(Try("XtCreate"), CUBLAS_STATUS_NOT_SUPPORTED);
    EXPECT_EQ(library_->Call("Sscal_v2", nullptr, 1, x.data(), x.data(), 1),
              CUBLAS_STATUS_NOT_INITIALIZED);
  });
  for (const char* part :
       {"cublasSgemm_v2 was given an invalid lda", "invalid transa", "invalid incx",
        "cublasGemmEx is not supported", "cublasXtCreate is not supported"}) {
    EXPECT_THAT(said, HasSubstr(part));
  }
  EXPECT_EQ(said.find("cublasGemmEx"), said.rfind("cublasGemmEx"));
  EXPECT_TRUE(x.Holds(*x));
}

TEST_P(Handles, ServeTheLegacyApi) {
  const Operand a = Matrix(5, 3, CUBLAS_OP_T), b = Matrix(3, 7), c = Matrix(5, 7);
  const Operand x = Vectors(kZ, 9);
  ASSERT_EQ(library_->Call("Init"), 0);
  ExpectSuccess([&] {
    library_->Call<void>("Sgemm", 't', 'N', 5, 7, 3, 2.0F, a.data(), a.step(), b.data(), b.step(),
                         -1.0F, c.data(), c.step());
    return library_->Call("GetError");
  });
  ExpectResult(c, 2.0 * ((*a).Op(CUBLAS_OP_T) * *b) + -1.0 * *c);
  ExpectResult(kZ, library_->Call<Number>("Zdotc", 9, x.data(), x.step(), x.data(), x.step()),
               ((*x).Op(CUBLAS_OP_C) * *x)(0));
  EXPECT_THAT(
      StderrOf([&] { library_->Call<void>("Strmv", 'x', 'n', 'n', 1, a.data(), 1, c.data(), 1); }),
      HasSubstr("invalid uplo"));
  EXPECT_EQ(library_->Call("GetError"), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(library_->Call("GetError") | library_->Call("Shutdown"), 0);
}

using Libraries = Handles;
INSTANTIATE_TEST_SUITE_P(, Libraries, testing::Values(Path::kOwn), NameOf);

TEST_P(Libraries, CopyVectorsAndMatrices) {
  const float from[] = {1, 2, 0, 3, 4, 0};
  float back[6] = {};
  const Operand x(kS, Layout::Full(2, 5), Dense::Filled(2, 2, 0));
  EXPECT_EQ(library_->Call("SetMatrix", 2, 2, 4, from, 3, x.data(), 5), 0);
  EXPECT_TRUE(x.Holds({2, 2, [](int i, int j) { return 1 + i + 2 * j; }}));
  EXPECT_EQ(library_->Call("GetVectorAsync", 2, 4, x.data(), 5, back, 2, stream_), 0);
  EXPECT_EQ(cuStreamSynchronize(stream_), CUDA_SUCCESS);
  EXPECT_THAT(back, testing::ElementsAre(1, 0, 3, 0, 0, 0));
  EXPECT_EQ(library_->Call("SetVector", 2, 4, from, 0, x.data(), 1), CUBLAS_STATUS_INVALID_VALUE);
}

TEST_P(Libraries, SayTheirVersions) {
  for (const int major : {12, 13}) {
    const Library library("libcublas.so." + std::to_string(major)),
        lt("libcublasLt.so." + std::to_string(major));
    int version = 0, part = 0;
    EXPECT_EQ(library.Call("GetVersion_v2", nullptr, &version) |
                  library.Call("GetProperty", MAJOR_VERSION, &part),
              0);
    EXPECT_EQ(version / 10000, major);
    EXPECT_EQ(part, major);
    EXPECT_EQ(lt.Call<size_t>("LtGetVersion"), version);
    EXPECT_STREQ(library.Call<const char*>("GetStatusName", CUBLAS_STATUS_ALLOC_FAILED),
                 "CUBLAS_STATUS_ALLOC_FAILED");
  }
}

TEST_P(Libraries, ExportAllThatNvidiasHeadersDeclare) {
  const std::filesystem::path folder = "/usr/local/cuda/include";
  if (!exists(folder / "cublas_api.h")) GTEST_SKIP() << "CUDA's headers are not installed";
  const std::regex declaration(R"(CUBLASWINAPI\s+cublas(\w+)\s*\()");
  int count = 0;
  for (const std::string header : {"cublas_api.h", "cublas.h", "cublasXt.h", "cublasLt.h"}) {
    const std::string text = ReadFile(folder / header);
    for (std::sregex_iterator match(text.begin(), text.end(), declaration), end; match != end;
         ++match, ++count) {
      EXPECT_NO_THROW((header == "cublasLt.h" ? lt_ : library_)->Find((*match)[1])) << (*match)[1];
    }
  }
  EXPECT_GT(count, 700);
}

TEST_P(Libraries, SayWhyANamedHipblasCannotBeUsed) {
  for (const auto& [file, reason] :
       {std::pair<std::string, const char*>("/no/such.so", "/no/such.so"),
        {TreePath("lib/libptxd.so"), "does not use the HIP runtime"},
        {TreePath("lib/test-gpu/blas/libhipblaslt.so.0"), "not the hipBLAS of ROCm 6 or 7"}}) {
    setenv("PTXD_HIPBLAS_LIBRARY", file.c_str(), 1);
    void* handle = nullptr;
    EXPECT_THAT(StderrOf([&] {
                  EXPECT_EQ(Library("libcublas.so.13").Call("Create_v2", &handle),
                            CUBLAS_STATUS_NOT_INITIALIZED);
                }),
                testing::AllOf(HasSubstr("PTXD_HIPBLAS_LIBRARY"), HasSubstr(reason)));
  }
}

// A library's choice lasts, and HIP is loaded once, so these take a process of their own.
Outcome RunAgain(const std::string& filter, Environment environment) {
  environment.insert({{"XML_OUTPUT_FILE", "/dev/null"}, {"TEST_PREMATURE_EXIT_FILE", ""}});
  return RunProgram({std::filesystem::read_symlink("/proc/self/exe"), "--gtest_filter=" + filter},
                    environment);
}

TEST_P(Libraries, UseTheHipblasBesideHipByDefault) {
  const std::filesystem::path rocm =
      std::filesystem::path(std::getenv("PTXD_HIP_LIBRARY")).parent_path();
  unsetenv("PTXD_HIPBLAS_LIBRARY");
  UseFreshLibraries();
  setenv("PTXD_HIPBLAS_LIBRARY", (rocm / "libhipblas.so.2").c_str(), 1);
  const test_hipblas::Log* log = StandInLog("PTXD_HIPBLAS_LIBRARY");
  ASSERT_EQ(log != nullptr, exists(rocm / "libhipblas.so.2"));
  if (log != nullptr) {
    EXPECT_EQ(log->handles, 1);
    return;
  }
  Multiply();

  const TempDir folder;
  std::filesystem::copy(rocm / "blas", folder.path(), std::filesystem::copy_options::recursive);
  std::filesystem::copy(rocm / "libamdhip64.so.6", folder.path());
  const Outcome outcome = RunAgain("Libraries.UseTheHipblasBeside*",
                                   {{"PTXD_HIP_LIBRARY", folder / "libamdhip64.so.6"}});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

TEST_P(Libraries, WorkUnderAnyCapability) {
  const Outcome outcome = RunAgain("Handles.KeepModes*/Own", {{"PTXD_COMPUTE_CAPABILITY", "6.1"}});
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("[  PASSED  ] 1 test"));
}

}  // namespace
}  // namespace ptxd::test
