#include "tests/gpu/loader/kernel.h"

#include <llvm/BinaryFormat/MsgPackDocument.h>

namespace ptxd::test_gpu {
namespace {

using llvm::msgpack::DocNode;
using llvm::msgpack::Type;

DocNode& Expect(DocNode& node, Type type, const char* what) {
  if (node.isEmpty() || node.getKind() != type) {
    throw LoadError(std::string("the metadata has no valid ") + what);
  }
  return node;
}

DocNode& Member(DocNode& map, const char* key) { return Expect(map, Type::Map, key).getMap()[key]; }

u32 Number(DocNode& map, const char* key) {
  return Expect(Member(map, key), Type::UInt, key).getUInt();
}

std::string Text(DocNode& map, const char* key) {
  return Expect(Member(map, key), Type::String, key).getString().str();
}

// An absent list is empty.
llvm::msgpack::ArrayDocNode& List(DocNode& map, const char* key) {
  return Member(map, key).getArray(/*Convert=*/true);
}

Kernel ReadKernel(DocNode& node) {
  Kernel kernel = {.name = Text(node, ".name"),
                   .symbol = Text(node, ".symbol"),
                   .arguments_size = Number(node, ".kernarg_segment_size"),
                   .max_threads = Number(node, ".max_flat_workgroup_size"),
                   .vgprs = Number(node, ".vgpr_count")};
  for (DocNode& entry : List(node, ".args")) {
    const Argument argument = {Text(entry, ".value_kind"), Number(entry, ".offset"),
                               Number(entry, ".size")};
    if (u64{argument.offset} + argument.size > kernel.arguments_size) {
      throw LoadError("an argument of kernel '" + kernel.name + "' is outside its segment");
    }
    kernel.arguments.push_back(argument);
  }
  auto& required = List(node, ".reqd_workgroup_size");
  for (size_t i = 0; i < required.size() && i < 3; ++i) {
    kernel.required_block[i] = Expect(required[i], Type::UInt, "workgroup size").getUInt();
  }
  return kernel;
}

}  // namespace

std::vector<Kernel> ReadMetadata(std::string_view note) {
  llvm::msgpack::Document document;
  if (!document.readFromBlob(note, /*Multi=*/false)) throw LoadError("the metadata is damaged");
  std::vector<Kernel> kernels;
  for (DocNode& node : List(document.getRoot(), "amdhsa.kernels")) {
    kernels.push_back(ReadKernel(node));
  }
  return kernels;
}

}  // namespace ptxd::test_gpu
