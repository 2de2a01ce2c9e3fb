// A code object, loaded into one device's memory.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "tests/gpu/loader/code.h"
#include "tests/gpu/loader/kernel.h"
#include "tests/gpu/machine/memory.h"
#include "tests/gpu/machine/target.h"

namespace ptxd::test_gpu {

class WrongTarget : public LoadError {
 public:
  using LoadError::LoadError;
};

class CodeObject {
 public:
  struct Variable {
    u64 address;
    u64 size;
  };

  // As in HIP, the file's own headers say how long it is. Throws a LoadError.
  CodeObject(const void* file, const Target& target, int device, AddressSpace& space);

  // Null if there is none.
  const Kernel* FindKernel(const std::string& name) const;
  const Variable* FindVariable(const std::string& name) const;

 private:
  class File;

  void LoadSegments(const File& file, const Target& target, int device, AddressSpace& space);
  void Link(const File& file);
  void ReadKernels(const File& file);

  std::vector<u8> storage_;
  u64 base_ = 0;
  u64 size_ = 0;
  std::deque<Code> code_;
  std::vector<AddressSpace::Mapping> segments_;
  std::map<std::string, Variable> variables_;
  std::map<std::string, Kernel> kernels_;
};

}  // namespace ptxd::test_gpu
