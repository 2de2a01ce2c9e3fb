#include "proto/object_info.h"

#include <utility>

#include "proto/elf.h"
#include "proto/wire.h"

namespace ptxd {
namespace {

constexpr uint8_t kVersion = 1;
// Zero is what a linker pads with, so no record has it.
constexpr uint8_t kKernelRecord = 1;
constexpr uint8_t kImportRecord = 2;
constexpr uint8_t kFormRecord = 3;

void PutRecord(wire::Writer& out, uint8_t kind, wire::Writer body) {
  out.Put(kind);
  out.Put(kVersion);
  out.PutBytes(std::move(body).Finish());
}

wire::Writer Encode(const KernelInfo& kernel) {
  wire::Writer out;
  out.PutBytes(kernel.name);
  out.Put(static_cast<uint32_t>(kernel.parameters.size()));
  for (const auto& parameter : kernel.parameters) {
    out.Put(parameter.offset);
    out.Put(parameter.size);
  }
  out.Put(static_cast<uint8_t>(kernel.layout));
  out.Put(static_cast<uint8_t>(kernel.uses_dynamic_shared));
  out.Put(kernel.max_threads);
  for (const uint32_t extent : kernel.required_block) out.Put(extent);
  out.Put(kernel.shared_bytes);
  out.Put(kernel.constant_bytes);
  return out;
}

wire::Writer Encode(const ImportTable& table) {
  wire::Writer out;
  out.PutBytes(table.symbol);
  out.Put(static_cast<uint8_t>(table.filled));
  out.Put(static_cast<uint32_t>(table.variables.size()));
  for (const std::string& variable : table.variables) out.PutBytes(variable);
  return out;
}

wire::Writer Encode(const FormInfo& form) {
  wire::Writer out;
  out.PutBytes(form.kernel);
  out.Put(form.small_block_threads);
  out.Put(static_cast<uint32_t>(form.atomic_pointers.size()));
  for (const uint32_t offset : form.atomic_pointers) out.Put(offset);
  return out;
}

FormInfo DecodeForm(wire::Reader& in) {
  FormInfo form{.kernel = std::string(in.GetBytes()), .small_block_threads = in.Get<uint32_t>()};
  for (auto count = in.Get<uint32_t>(); count > 0 && in.ok(); --count) {
    form.atomic_pointers.push_back(in.Get<uint32_t>());
  }
  return form;
}

KernelInfo DecodeKernel(wire::Reader& in) {
  KernelInfo kernel{.name = std::string(in.GetBytes())};
  for (auto count = in.Get<uint32_t>(); count > 0 && in.ok(); --count) {
    kernel.parameters.push_back({.offset = in.Get<uint32_t>(), .size = in.Get<uint32_t>()});
  }
  kernel.layout = static_cast<WarpLayout>(in.Get<uint8_t>());
  kernel.uses_dynamic_shared = in.Get<uint8_t>() != 0;
  kernel.max_threads = in.Get<uint32_t>();
  for (uint32_t& extent : kernel.required_block) extent = in.Get<uint32_t>();
  // Stored objects may end here.
  if (in.at_end()) return kernel;
  kernel.shared_bytes = in.Get<uint32_t>();
  kernel.constant_bytes = in.Get<uint32_t>();
  return kernel;
}

ImportTable DecodeImports(wire::Reader& in) {
  ImportTable table{.symbol = std::string(in.GetBytes())};
  table.filled = in.Get<uint8_t>() != 0;
  for (auto count = in.Get<uint32_t>(); count > 0 && in.ok(); --count) {
    table.variables.emplace_back(in.GetBytes());
  }
  return table;
}

}  // namespace

std::string EncodeObjectInfo(const ObjectInfo& info) {
  wire::Writer out;
  for (const KernelInfo& kernel : info.kernels) PutRecord(out, kKernelRecord, Encode(kernel));
  for (const ImportTable& table : info.imports) PutRecord(out, kImportRecord, Encode(table));
  for (const FormInfo& form : info.forms) PutRecord(out, kFormRecord, Encode(form));
  return std::move(out).Finish();
}

std::optional<ObjectInfo> DecodeObjectInfo(std::string_view section) {
  ObjectInfo info;
  for (wire::Reader in(section); !in.at_end();) {
    const auto kind = in.Get<uint8_t>();
    if (kind == 0) continue;
    const auto version = in.Get<uint8_t>();
    wire::Reader body(in.GetBytes());
    if (!in.ok() || version != kVersion) return std::nullopt;
    if (kind == kKernelRecord) {
      info.kernels.push_back(DecodeKernel(body));
      if (info.kernels.back().layout > WarpLayout::kSparse) return std::nullopt;
    }
    if (kind == kImportRecord) info.imports.push_back(DecodeImports(body));
    if (kind == kFormRecord) info.forms.push_back(DecodeForm(body));
    if (!body.ok()) return std::nullopt;
  }
  return info;
}

std::optional<ObjectInfo> ReadObjectInfo(std::string_view elf) {
  const auto section = FindElfSection(elf, kInfoSection);
  return section ? DecodeObjectInfo(*section) : std::nullopt;
}

}  // namespace ptxd
