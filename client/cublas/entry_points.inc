// Every public function of cuBLAS 12 and 13, without "cublas". The includer defines:
//
//   EXPORT(name, function...)                         a function as it stands
//   ROUTINE(name, wide, function, type, traits...)    one of routines.h; see Routine for the traits
//   LEGACY(name, member, function, type, traits...)   the same in the legacy API; see Legacy
//   LACKED(name, advice)                              says its name, and returns NOT_SUPPORTED
//
// clang-format off

// The forms that a routine comes in.
#define NARROW(name, ...) ROUTINE(name, false, __VA_ARGS__)
#define BOTH(name, ...) NARROW(name, __VA_ARGS__) ROUTINE(name##_64, true, __VA_ARGS__)
#define V2(name, ...) BOTH(name##_v2, __VA_ARGS__)
#define OLD(name, ...) LEGACY(name, Run, __VA_ARGS__)
#define CLASSIC(name, ...) V2(name, __VA_ARGS__) OLD(name, __VA_ARGS__)
#define NARROW_V2(name, ...) NARROW(name##_v2, __VA_ARGS__)
#define SCALAR(name, ...) NARROW_V2(name, __VA_ARGS__) OLD(name, __VA_ARGS__)
#define OF_ONE(name, ...) V2(name, __VA_ARGS__) LEGACY(name, OfOne, __VA_ARGS__)
#define OF_TWO(name, ...) V2(name, __VA_ARGS__) LEGACY(name, OfTwo, __VA_ARGS__)

// The types that it comes in.
#define REAL(form, stem, function, ...) \
  form(S##stem, function, kS, __VA_ARGS__) form(D##stem, function, kD, __VA_ARGS__)
#define COMPLEX(form, stem, function, ...) \
  form(C##stem, function, kC, __VA_ARGS__) form(Z##stem, function, kZ, __VA_ARGS__)
#define ALL(...) REAL(__VA_ARGS__) COMPLEX(__VA_ARGS__)
#define HERMITIAN(form, stem, function) COMPLEX(form, stem, function, .conjugate = true)
// The caller names them.
#define EX(name, function, ...) BOTH(name, function, kS, __VA_ARGS__)

#define MOVE(name, function) \
  EXPORT(name, Sized<function, false>::Run) EXPORT(name##_64, Sized<function, true>::Run)
#define SETTING(name, field, is_valid) \
  EXPORT(Set##name, Set<&Handle::field, is_valid>) EXPORT(Get##name, Get<&Handle::field>)

// Handles and the library.
EXPORT(Create_v2, Create)
EXPORT(Destroy_v2, Destroy)
EXPORT(SetWorkspace_v2, SetWorkspace)
SETTING(Stream_v2, stream, kAnything)
SETTING(PointerMode_v2, pointer_mode, IsFlag)
SETTING(AtomicsMode, atomics_mode, IsFlag)
SETTING(MathMode, math_mode, IsMathMode)
SETTING(SmCountTarget, sm_count_target, IsCount)
SETTING(EmulationStrategy, emulation_strategy, IsEmulationStrategy)
SETTING(EmulationSpecialValuesSupport, special_values, IsCount)
SETTING(FixedPointEmulationMantissaControl, mantissa_control, IsFlag)
SETTING(FixedPointEmulationMaxMantissaBitCount, max_mantissa_bits, IsCount)
SETTING(FixedPointEmulationMantissaBitOffset, mantissa_bit_offset, kAnything)
SETTING(FixedPointEmulationMantissaBitCountPointer, mantissa_bits, kAnything)
EXPORT(GetVersion_v2, GetVersion)
EXPORT(GetProperty, GetProperty)
EXPORT(GetCudartVersion, GetRuntimeVersion)
EXPORT(GetStatusName, blas::StatusName)
EXPORT(GetStatusString, blas::StatusString)
EXPORT(Xerbla, Xerbla)
EXPORT(LoggerConfigure, ConfigureLogger)
EXPORT(SetLoggerCallback, SetLoggerCallback)
EXPORT(GetLoggerCallback, GetLoggerCallback)

EXPORT(Init, LegacyInit)
EXPORT(Shutdown, LegacyShutdown)
EXPORT(GetError, LegacyGetError)
EXPORT(GetVersion, LegacyGetVersion)
EXPORT(Alloc, LegacyAlloc)
EXPORT(Free, LegacyFree)
EXPORT(SetKernelStream, LegacySetStream)

MOVE(SetVector, MoveVector)           MOVE(GetVector, MoveVector)
MOVE(SetVectorAsync, MoveVectorAsync) MOVE(GetVectorAsync, MoveVectorAsync)
MOVE(SetMatrix, MoveMatrix)           MOVE(GetMatrix, MoveMatrix)
MOVE(SetMatrixAsync, MoveMatrixAsync) MOVE(GetMatrixAsync, MoveMatrixAsync)

// Level 1.
REAL(OF_ONE, nrm2, Nrm2)   OF_ONE(Scnrm2, Nrm2, kC)  OF_ONE(Dznrm2, Nrm2, kZ)
REAL(OF_ONE, asum, Asum)   OF_ONE(Scasum, Asum, kC)  OF_ONE(Dzasum, Asum, kZ)
OF_ONE(Isamax, Iamax, kS)  OF_ONE(Idamax, Iamax, kD) OF_ONE(Icamax, Iamax, kC) OF_ONE(Izamax, Iamax, kZ)
OF_ONE(Isamin, Iamin, kS)  OF_ONE(Idamin, Iamin, kD) OF_ONE(Icamin, Iamin, kC) OF_ONE(Izamin, Iamin, kZ)
REAL(OF_TWO, dot, Dot)     COMPLEX(OF_TWO, dotu, Dot) HERMITIAN(OF_TWO, dotc, Dot)
ALL(CLASSIC, scal, Scal)   CLASSIC(Csscal, ScalByReal, kC) CLASSIC(Zdscal, ScalByReal, kZ)
ALL(CLASSIC, axpy, Axpy)
ALL(CLASSIC, copy, Copy)
ALL(CLASSIC, swap, Swap)
ALL(CLASSIC, rot, Rot)     CLASSIC(Csrot, RotByReal, kC)   CLASSIC(Zdrot, RotByReal, kZ)
REAL(SCALAR, rotg, Rotg)   COMPLEX(NARROW_V2, rotg, Rotg)  COMPLEX(OLD, rotg, LegacyComplexRotg)
REAL(CLASSIC, rotm, Rotm)
REAL(SCALAR, rotmg, Rotmg)
EX(Nrm2Ex, Nrm2Ex)
EX(AsumEx, AsumEx)
EX(IamaxEx, IamaxEx)
EX(IaminEx, IaminEx)
EX(DotEx, DotEx)           EX(DotcEx, DotEx, .conjugate = true)
EX(ScalEx, ScalEx)
EX(AxpyEx, AxpyEx)
EX(CopyEx, CopyEx)
EX(SwapEx, SwapEx)
EX(RotEx, RotEx)
EX(RotmEx, RotmEx)
NARROW(RotgEx, RotgEx, kS)
NARROW(RotmgEx, RotmgEx, kS)

// Level 2.
#define GEMV_BATCH(form) \
  ALL(BOTH, gemv##form, Gemv##form) \
  BOTH(HSHgemv##form, Gemv##form, kH) BOTH(HSSgemv##form, Gemv##form, kH, .float_output = true) \
  BOTH(TSTgemv##form, Gemv##form, kT) BOTH(TSSgemv##form, Gemv##form, kT, .float_output = true)
ALL(CLASSIC, gemv, Gemv)
GEMV_BATCH(Batched)
GEMV_BATCH(StridedBatched)
ALL(CLASSIC, gbmv, Gbmv)
REAL(CLASSIC, symv, Symv)  HERMITIAN(CLASSIC, hemv, Symv)  COMPLEX(V2, symv, Symv)
REAL(CLASSIC, sbmv, Sbmv)  HERMITIAN(CLASSIC, hbmv, Sbmv)
REAL(CLASSIC, spmv, Spmv)  HERMITIAN(CLASSIC, hpmv, Spmv)
ALL(CLASSIC, trmv, Trmv)   ALL(CLASSIC, trsv, Trmv, .solve = true)
ALL(CLASSIC, tbmv, Tbmv)   ALL(CLASSIC, tbsv, Tbmv, .solve = true)
ALL(CLASSIC, tpmv, Tpmv)   ALL(CLASSIC, tpsv, Tpmv, .solve = true)
REAL(CLASSIC, ger, Ger)    HERMITIAN(CLASSIC, gerc, Ger)   COMPLEX(CLASSIC, geru, Ger)
REAL(CLASSIC, syr, Syr)    HERMITIAN(CLASSIC, her, Her)    COMPLEX(V2, syr, Syr)
REAL(CLASSIC, spr, Spr)    HERMITIAN(CLASSIC, hpr, Spr)
REAL(CLASSIC, syr2, Syr2)  HERMITIAN(CLASSIC, her2, Syr2)  COMPLEX(V2, syr2, Syr2)
REAL(CLASSIC, spr2, Spr2)  HERMITIAN(CLASSIC, hpr2, Spr2)

// Level 3. "3m" only allows a faster way to the same product.
#define GEMM_BATCH(form) \
  ALL(BOTH, gemm##form, Gemm##form) BOTH(Hgemm##form, Gemm##form, kH) EX(Gemm##form##Ex, Gemm##form##Ex) \
  BOTH(Cgemm3m##form, Gemm##form, kC, .hip_name = "Cgemm" #form)
ALL(CLASSIC, gemm, Gemm)   BOTH(Hgemm, Gemm, kH)           EX(GemmEx, GemmEx)
BOTH(Cgemm3m, Gemm, kC, .hip_name = "Cgemm")
BOTH(Zgemm3m, Gemm, kZ, .hip_name = "Zgemm")
BOTH(SgemmEx, TypedGemmEx, kS, .hip_name = "GemmEx")
BOTH(CgemmEx, TypedGemmEx, kC, .hip_name = "GemmEx")
BOTH(Cgemm3mEx, TypedGemmEx, kC, .hip_name = "GemmEx")
GEMM_BATCH(Batched)
GEMM_BATCH(StridedBatched)
REAL(BOTH, gemmGroupedBatched, GemmGroupedBatched, .hip_name = "GemmBatchedEx")
EX(GemmGroupedBatchedEx, GemmGroupedBatchedEx, .hip_name = "GemmBatchedEx")
ALL(CLASSIC, symm, Symm)   HERMITIAN(CLASSIC, hemm, Symm)
ALL(CLASSIC, syrk, Syrk)   HERMITIAN(CLASSIC, herk, Herk)
ALL(CLASSIC, syr2k, Syr2k) HERMITIAN(CLASSIC, her2k, Her2k)
ALL(BOTH, syrkx, Syrkx)    HERMITIAN(BOTH, herkx, Syrkx)
BOTH(CsyrkEx, SyrkEx, kC, .hip_name = "Csyrk")
BOTH(Csyrk3mEx, SyrkEx, kC, .hip_name = "Csyrk")
BOTH(CherkEx, SyrkEx, kC, .conjugate = true, .hip_name = "Cherk")
BOTH(Cherk3mEx, SyrkEx, kC, .conjugate = true, .hip_name = "Cherk")
ALL(V2, trmm, Trmm)        ALL(OLD, trmm, LegacyTrmm)
ALL(CLASSIC, trsm, Trsm)   ALL(BOTH, trsmBatched, TrsmBatched)
ALL(BOTH, geam, Geam)
ALL(BOTH, dgmm, Dgmm)
ALL(NARROW, tpttr, Tpttr)
ALL(NARROW, trttp, Trttp)
LACKED(Uint8gemmBias, ". Use cublasGemmEx with CUDA_R_8I")

// In no header. cuSOLVER imports it, and PyTorch does not load unless that does.
LACKED(SetEnvironmentMode, "")

// Factorisations.
ALL(NARROW, getrfBatched, GetrfBatched)
ALL(NARROW, getrsBatched, GetrsBatched)
ALL(NARROW, getriBatched, GetriBatched)
ALL(NARROW, matinvBatched, MatinvBatched)
ALL(NARROW, geqrfBatched, GeqrfBatched)
ALL(NARROW, gelsBatched, GelsBatched)

// cuBLASXt, which spreads matrices in host memory over several GPUs.
#define XT(name, ...) LACKED(Xt##name, ". Copy the matrices to one GPU, and use the function without Xt")
XT(Create) XT(Destroy) XT(GetNumBoards) XT(MaxBoards) XT(DeviceSelect) XT(SetBlockDim) XT(GetBlockDim)
XT(GetPinningMemMode) XT(SetPinningMemMode) XT(SetCpuRoutine) XT(SetCpuRatio)
ALL(XT, gemm, ) ALL(XT, symm, ) ALL(XT, spmm, ) ALL(XT, trmm, ) ALL(XT, trsm, )
ALL(XT, syrk, ) ALL(XT, syr2k, ) ALL(XT, syrkx, )
COMPLEX(XT, hemm, ) COMPLEX(XT, herk, ) COMPLEX(XT, her2k, ) COMPLEX(XT, herkx, )
// clang-format on
