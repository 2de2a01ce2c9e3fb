// The front end's limits, as docs/ptx.md states them.
#pragma once

#include <cstdint>

namespace ptxd::ptx {

// Past one of these, the module fails.
inline constexpr uint64_t kMaxSourceBytes = uint64_t{1} << 29;
inline constexpr uint32_t kMaxKernels = 1 << 16;
inline constexpr uint32_t kMaxFunctions = 1 << 18;
inline constexpr uint32_t kMaxVariables = 1 << 21;
inline constexpr uint32_t kMaxSpellings = 1 << 18;
inline constexpr uint32_t kMaxNameBytes = 1 << 16;
// Of blocks, of constant expressions, and of an array's dimensions.
inline constexpr uint32_t kMaxNesting = 256;
// In one statement, with the elements of its lists.
inline constexpr uint32_t kMaxOperands = 1 << 13;
inline constexpr uint64_t kMaxVariableBytes = uint64_t{1} << 36;
inline constexpr uint32_t kMaxAlignment = 1 << 20;
// Over all variables, each up to its last initialised byte.
inline constexpr uint64_t kMaxInitialBytes = 1 << 28;
// Over the variables that are not all zero, each whole and padded: a code object spells them out.
inline constexpr uint64_t kMaxInitializedBytes = 1 << 29;
// Over all `.branchtargets` lists and all uses of them.
inline constexpr uint64_t kMaxBranchTargets = 1 << 22;
// Of the variables and labels that `name<N>` stands for. Registers cost nothing until they are
// used.
inline constexpr uint64_t kMaxNumberedBytes = 1 << 20;
// The references to functions and variables that a kernel reaches, summed over the kernels.
inline constexpr uint64_t kMaxReach = 1 << 25;

// Past one of these, the kernels that reach the function fail.
inline constexpr uint32_t kMaxRegisters = 1 << 22;
inline constexpr uint32_t kMaxParameterBytes = 32764;
// What a parameter with no size can be given. Each is passed as this many bytes.
inline constexpr uint32_t kUnsizedParameterBytes = 256;
inline constexpr uint32_t kMaxLocalBytes = 128 << 10;
inline constexpr uint32_t kMaxStaticSharedBytes = 64 << 10;

// Kept for one function, kernel or module. Later ones are dropped.
inline constexpr uint32_t kMaxDiagnostics = 16;

}  // namespace ptxd::ptx
