#include "tests/cublas/fixture.h"

#include <cstdlib>
#include <utility>

#include "tests/support/daemon.h"

namespace ptxd::test {

std::string NameOf(const testing::TestParamInfo<Path>& info) {
  return info.param == Path::kOwn ? "Own" : info.param == Path::kRocm6 ? "Rocm6" : "Rocm7";
}

std::string StderrOf(const std::function<void()>& body) {
  testing::internal::CaptureStderr();
  body();
  return testing::internal::GetCapturedStderr();
}

Scalars::Scalars(Type type, const std::vector<Number>& values, bool on_device)
    : device_(type, Layout::Vector(values.size(), 1),
              Dense(values.size(), 1, [&](int i, int) { return values[i]; })),
      host_(2 * values.size()),
      on_device_(on_device) {
  auto* bytes = reinterpret_cast<char*>(host_.data());
  for (size_t i = 0; i < values.size(); ++i) Encode(type, values[i], bytes + i * SizeOf(type));
}

Number Scalars::operator[](int i) const {
  if (on_device_) return device_.Read()(i);
  return Decode(device_.type(),
                reinterpret_cast<const char*>(host_.data()) + i * SizeOf(device_.type()));
}

void CublasTest::SetUp() {
  static std::shared_ptr<const Library> kept[3][2];
  auto& [library, lt] = kept[static_cast<int>(GetParam())];
  Choose(GetParam());
  // What hipBLAS lacks then runs on our kernels on either GPU.
  device_ = GetParam() == Path::kRocm7 ? kGfx942 : kGfx1100;
  library_ = library;
  lt_ = lt;
  library == nullptr ? UseFreshLibraries() : UseDevice(device_);
  library = library_;
  lt = lt_;
}

void CublasTest::TearDown() {
  if (handle_ == nullptr) return;
  EXPECT_EQ(library_->Call("Destroy_v2", std::exchange(handle_, nullptr)), CUBLAS_STATUS_SUCCESS);
  EXPECT_EQ(cuStreamDestroy(stream_), CUDA_SUCCESS);
}

void CublasTest::UseDevice(Device device) {
  CublasTest::TearDown();
  device_ = device;
  CUcontext context = nullptr;
  ASSERT_EQ(cuInit(0), CUDA_SUCCESS);
  ASSERT_EQ(cuDevicePrimaryCtxRetain(&context, device), CUDA_SUCCESS);
  ASSERT_EQ(cuCtxSetCurrent(context), CUDA_SUCCESS);
  ASSERT_EQ(cuStreamCreate(&stream_, 0), CUDA_SUCCESS);
  ASSERT_EQ(library_->Call("Create_v2", &handle_), CUBLAS_STATUS_SUCCESS);
  ASSERT_EQ(library_->Call("SetStream_v2", handle_, stream_), CUBLAS_STATUS_SUCCESS);
}

void CublasTest::UseFreshLibraries() {
  CublasTest::TearDown();
  const std::string major = GetParam() == Path::kRocm6 ? "12" : "13";
  library_ = std::make_shared<Library>("libcublas.so." + major);
  lt_ = std::make_shared<Library>("libcublasLt.so." + major);
  UseDevice(device_);
}

cublasStatus_t CublasTest::Invoke(const std::function<cublasStatus_t()>& call) {
  if (!captured_) return call();
  CUgraph graph = nullptr;
  CUgraphExec exec = nullptr;
  EXPECT_EQ(cuStreamBeginCapture_v2(stream_, CU_STREAM_CAPTURE_MODE_GLOBAL), CUDA_SUCCESS);
  const cublasStatus_t status = call();
  EXPECT_EQ(cuStreamEndCapture(stream_, &graph), CUDA_SUCCESS) << last_call_;
  EXPECT_EQ(cuGraphInstantiateWithFlags(&exec, graph, 0), CUDA_SUCCESS);
  EXPECT_EQ(cuGraphDestroy(graph), CUDA_SUCCESS);
  EXPECT_EQ(cuGraphLaunch(exec, stream_), CUDA_SUCCESS);
  EXPECT_EQ(cuStreamSynchronize(stream_), CUDA_SUCCESS);
  EXPECT_EQ(cuGraphExecDestroy(exec), CUDA_SUCCESS);
  return status;
}

void CublasTest::ExpectSuccess(const std::function<cublasStatus_t()>& call) {
  const auto count = [] {
    int calls = 0;
    for (const char* variable : {"PTXD_HIPBLAS_LIBRARY", "PTXD_HIPBLASLT_LIBRARY"}) {
      if (const test_hipblas::Log* log = StandInLog(variable)) calls += log->calls;
    }
    return calls;
  };
  const int before = count();
  const cublasStatus_t status = call();
  EXPECT_EQ(status, CUBLAS_STATUS_SUCCESS) << last_call_;
  forwarded_ = count() != before;
}

void CublasTest::Trials(std::initializer_list<Type> types, int count,
                        const std::function<void()>& body) {
  for (const Type type : types) {
    for (int trial = 0; trial < count && !HasFailure(); ++trial) {
      type_ = type;
      wide_ = trial % 4 == 1 || trial % 4 == 2;
      SetPointerMode(trial % 2 == 1);
      captured_ = trial % 8 == 3 || trial % 8 == 5;
      body();
      scalars_.clear();
    }
  }
  wide_ = captured_ = false;
  SetPointerMode(false);
}

void CublasTest::SetPointerMode(bool on_device) {
  on_device_ = on_device;
  EXPECT_EQ(library_->Call("SetPointerMode_v2", handle_, int{on_device}), CUBLAS_STATUS_SUCCESS);
}

Number CublasTest::DrawNumber(Type type) {
  return {static_cast<double>(Draw(-3, 3)), IsComplex(type) ? Draw(-3, 3) : 0.0};
}

Scalar CublasTest::DrawScalar(Type type, int odds) {
  if (Draw(1, odds) == 1) return {type, 0};
  return {type, {Pick({-2.0, -1.0, 1.0, 2.0}), IsComplex(type) ? Pick({-1.0, 2.0}) : 0}};
}

Dense CublasTest::DrawDense(Type type, int rows, int columns) {
  return {rows, columns, [&](int, int) { return DrawNumber(type); }};
}

Dense CublasTest::DrawTriangle(int n, Fill fill, Diag diag, int k) {
  return {n, n, [&](int i, int j) -> Number {
            if (i == j) return diag == CUBLAS_DIAG_UNIT ? 1 : DrawNumber(type_) + 5.0;
            const bool stored = (i > j) == (fill == kLower) && std::abs(i - j) <= k;
            return stored ? DrawNumber(type_) / 32.0 : 0;
          }};
}

Dense CublasTest::DrawMirrored(int n, bool hermitian, int k) {
  const Dense half(n, n,
                   [&](int i, int j) { return i >= j && i - j <= k ? DrawNumber(type_) : 0; });
  return half + half.Op(hermitian ? CUBLAS_OP_C : CUBLAS_OP_T);
}

std::vector<Dense> CublasTest::DrawMembers(Type type, int rows, int columns, Number factor,
                                           int batch) {
  std::vector<Dense> members(batch, Dense::Filled(rows, columns, {kNan, kNan}));
  for (int i = 0; i < batch && factor != 0.0; ++i) members[i] = DrawDense(type, rows, columns);
  return members;
}

Operand CublasTest::Matrices(Type type, int m, int n, Op op, Number factor, int batch) {
  if (op != kN) std::swap(m, n);
  return {type, DrawLayout(m, n), DrawMembers(type, m, n, factor, batch)};
}

Operand CublasTest::Vectors(Type type, int n, Number factor, int batch) {
  return {type, Layout::Vector(n, DrawIncrement()), DrawMembers(type, n, 1, factor, batch)};
}

std::string CublasTest::Typed(const std::string& stem) const {
  return (type_ == kH   ? "H"
          : type_ == kS ? "S"
          : type_ == kD ? "D"
          : type_ == kC ? "C"
                        : "Z") +
         stem;
}

void CublasTest::ExpectResult(const Operand& out, const Dense& expected, int member) {
  EXPECT_TRUE(out.Holds(expected, member)) << last_call_;
  if (expected.rows() == 0 || expected.columns() == 0) return;
  if (!captured_) EXPECT_EQ(forwarded_, GetParam() != Path::kOwn && hipblas_has_it_) << last_call_;
}

void CublasTest::ExpectResult(Type type, Number actual, Number expected) {
  EXPECT_TRUE(AreClose(type, Dense::Filled(1, 1, actual), Dense::Filled(1, 1, expected)))
      << last_call_;
  if (!captured_) EXPECT_EQ(forwarded_, GetParam() != Path::kOwn && hipblas_has_it_) << last_call_;
}

}  // namespace ptxd::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const ptxd::test::Daemon daemon;
  for (const auto& [name, value] : daemon.client_environment())
    setenv(name.c_str(), value.c_str(), 1);
  setenv("PTXD_HIP_LIBRARY", ptxd::test::TreePath("lib/test-gpu/libamdhip64.so.6").c_str(),
         /*replace=*/0);
  setenv("PTXD_TEST_GPU", "gfx1100,gfx942,gfx90a,gfx1201,gfx1030", /*replace=*/0);
  setenv("PTXD_COMPILE_AHEAD", "0", 1);
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCBLAS_TENSILE_LIBPATH",
                           "HIPBLASLT_TENSILE_LIBPATH", "ROCBLAS_STREAM_ORDER_ALLOC"}) {
    unsetenv(name);
  }
  return RUN_ALL_TESTS();
}
