// suld, sust and sured. translator/runtime/surface.c finds the address.
#include "translator/lower/address.h"
#include "translator/lower/emitter.h"
#include "translator/lower/texture/descriptor.h"
#include "translator/runtime/image.h"

namespace ptxd::lower {
namespace {

// `z` is a slice or a layer.
struct Place {
  llvm::Value *surface, *x, *y, *z, *boundary;
};

// The coordinates follow the handle.
Place ReadPlace(Emitter& e, const ptx::Instruction& in, size_t handle) {
  const std::string_view geometry = e.OneOf({"1d", "2d", "3d", "a1d", "a2d"});
  const int boundary = e.Has("trap")    ? kBoundaryTrap
                       : e.Has("clamp") ? kBoundaryClamp
                                        : kBoundaryZero;
  e.Ignore({"zero", "v2", "v4"});
  const bool is_layered = geometry[0] == 'a';
  const Values written = e.ReadElements(in[handle + 1]);
  Values at(3, e.getInt32(0));
  for (int i = 0; i < geometry[is_layered] - '0'; ++i) at[i] = written[i + is_layered];
  if (is_layered) at[2] = written[0];
  return {e.ReadBits(in[handle]), at[0], at[1], at[2], e.getInt32(boundary)};
}

// Emits `access` for a place that is not left out.
void WithPointer(Emitter& e, const Place& at, unsigned bytes, bool is_scaled,
                 llvm::function_ref<void(llvm::Value* pointer)> access) {
  llvm::Value* address = e.CallRuntime(
      "__ptxd_surface_address", e.getInt64Ty(),
      {at.surface, at.x, at.y, at.z, e.getInt32(bytes), e.getInt32(is_scaled), at.boundary});
  e.If(e.CreateIsNotNull(address),
       [&] { access(e.CreateIntToPtr(address, e.getPtrTy(kGlobalSpace))); });
}

llvm::FixedVectorType* DataType(Emitter& e, const ptx::Operand& data) {
  return llvm::FixedVectorType::get(e.getIntNTy(ptx::Bits(data.type)), data.elements().size());
}

}  // namespace

void LowerSurfaceLoad(Emitter& e, const ptx::Instruction& in) {
  const Place place = ReadPlace(e, in, 1);
  const bool is_volatile = !e.OneOf({"cg", "cv"}).empty();
  IgnoreCacheHints(e);
  llvm::FixedVectorType* type = DataType(e, in[0]);
  const unsigned bytes = type->getPrimitiveSizeInBits() / 8;
  llvm::AllocaInst* result = e.Temporary(type);
  e.CreateStore(llvm::Constant::getNullValue(type), result);
  WithPointer(e, place, bytes, false, [&](llvm::Value* pointer) {
    e.CreateStore(e.CreateAlignedLoad(type, pointer, llvm::Align(bytes), is_volatile), result);
  });
  llvm::Value* vector = e.CreateLoad(type, result);
  Values values;
  for (size_t i = 0; i < type->getNumElements(); ++i) {
    values.push_back(e.CreateExtractElement(vector, i));
  }
  e.WriteElements(in[0], values);
}

void LowerSurfaceStore(Emitter& e, const ptx::Instruction& in) {
  const Place place = ReadPlace(e, in, 0);
  const bool is_volatile = e.Has("wt");
  IgnoreCacheHints(e);
  llvm::FixedVectorType* type = DataType(e, in[2]);
  const unsigned bytes = type->getPrimitiveSizeInBits() / 8;
  llvm::Value* vector = llvm::PoisonValue::get(type);
  for (size_t i = 0; i < type->getNumElements(); ++i) {
    vector = e.CreateInsertElement(vector, e.ReadBits(in[2].elements()[i]), i);
  }
  WithPointer(e, place, bytes, false, [&](llvm::Value* pointer) {
    e.CreateAlignedStore(vector, pointer, llvm::Align(bytes), is_volatile);
  });
}

void LowerSurfaceStoreFormatted(Emitter& e, const ptx::Instruction& in) {
  const Place at = ReadPlace(e, in, 0);
  IgnoreCacheHints(e);
  e.CallRuntime("__ptxd_surface_store", e.getVoidTy(),
                {at.surface, at.x, at.y, at.z, at.boundary, ReadVector(e, in[2].elements())});
}

void LowerSurfaceReduce(Emitter& e, const ptx::Instruction& in) {
  using Operation = llvm::AtomicRMWInst;
  const Place place = ReadPlace(e, in, 0);
  const bool is_formatted = in.opcode() == "sured.p";
  const std::string_view name = e.OneOf({"add", "and", "or", "min", "max"});
  const unsigned bytes = ptx::Bits(in.type()) / 8;
  llvm::Value* value = e.ReadBits(in[2]);
  WithPointer(e, place, bytes, is_formatted, [&](llvm::Value* pointer) {
    const auto apply = [&](Operation::BinOp operation) {
      e.CreateAtomicRMW(operation, pointer, value, llvm::Align(bytes),
                        llvm::AtomicOrdering::Monotonic, ConsumeScope(e, "gpu"));
    };
    if (name == "add") return apply(Operation::Add);
    if (name == "and") return apply(Operation::And);
    if (name == "or") return apply(Operation::Or);
    llvm::Value* is_signed = e.getInt1(ptx::IsSigned(in.type()));
    if (is_formatted) {
      is_signed = e.CreateICmpEQ(PTXD_DESCRIPTOR_FIELD(e, place.surface, encoding),
                                 e.getInt32(kTexelSigned));
    }
    e.If(is_signed, [&] { apply(name == "min" ? Operation::Min : Operation::Max); });
    e.If(e.CreateNot(is_signed), [&] { apply(name == "min" ? Operation::UMin : Operation::UMax); });
  });
}

}  // namespace ptxd::lower
