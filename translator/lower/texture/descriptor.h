// What the lowerings of textures and surfaces share.
#pragma once

#include <cstddef>

#include "proto/texture.h"
#include "translator/lower/emitter.h"

// A 32-bit field of the descriptor that a handle points to.
#define PTXD_DESCRIPTOR_FIELD(e, handle, field) \
  ::ptxd::lower::LoadField(e, handle, offsetof(TextureDescriptor, field))

namespace ptxd::lower {

inline llvm::Value* LoadField(Emitter& e, llvm::Value* handle, size_t offset) {
  llvm::Value* start = e.CreateIntToPtr(handle, e.getPtrTy(kConstantSpace));
  return e.CreateAlignedLoad(e.getInt32Ty(), e.CreatePtrAdd(start, e.getInt64(offset)),
                             llvm::Align(4));
}

// Up to four 32-bit operands as one vector. The rest is zero.
inline llvm::Value* ReadVector(Emitter& e, std::span<const ptx::Operand> operands) {
  llvm::Value* vector = llvm::Constant::getNullValue(llvm::FixedVectorType::get(e.getInt32Ty(), 4));
  for (size_t i = 0; i < operands.size(); ++i) {
    vector = e.CreateInsertElement(vector, e.ReadBits(operands[i]), i);
  }
  return vector;
}

}  // namespace ptxd::lower
