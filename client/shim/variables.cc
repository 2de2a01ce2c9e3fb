#include "client/shim/variables.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <span>

#include "client/shim/allocations.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

CUresult FindSymbol(Context& context, HipModule loaded, const char* name, void** start,
                    size_t* size) {
  const CUresult result = context.Check(hip.hipModuleGetGlobal(start, size, loaded, name));
  if (result == CUDA_SUCCESS) return result;
  return Fail(result, "HIP does not find '%s' in the translated module", Readable(name).c_str());
}

struct Move {
  // Of the resident copy, which is padded to take in every address that an initialiser makes of it.
  size_t size;
  CUdeviceptr to;
};

// Moves the address at `at`, if it is one of a managed variable.
bool RepointOne(char* at, const std::map<CUdeviceptr, Move>& moves) {
  CUdeviceptr address;
  std::memcpy(&address, at, sizeof address);
  auto after = moves.upper_bound(address);
  if (after == moves.begin()) return false;
  const auto& [from, move] = *--after;
  if (address - from >= move.size) return false;
  address += move.to - from;
  std::memcpy(at, &address, sizeof address);
  return true;
}

// An initialiser may hold the address of a managed variable, at any alignment, and HIP's loader has
// set it to that of the resident copy. No other initial value can equal an address that was chosen
// at the load.
CUresult Repoint(Device& device, CUdeviceptr variable, size_t size,
                 const std::map<CUdeviceptr, Move>& moves) {
  constexpr size_t kBytesAtOnce = size_t{1} << 20, kWord = sizeof(CUdeviceptr);
  std::vector<char> bytes;
  for (size_t done = 0, i = 0; done + kWord <= size; done += i) {
    bytes.resize(std::min(kBytesAtOnce, size - done));
    void* const at = ToPointer(variable + done);
    PTXD_TRY(device.CopyNow(bytes.data(), at, bytes.size()));
    bool changed = false;
    for (i = 0; i + kWord <= bytes.size();) {
      const bool moved = RepointOne(&bytes[i], moves);
      changed |= moved;
      i += moved ? kWord : 1;
    }
    if (changed) PTXD_TRY(device.CopyNow(at, bytes.data(), bytes.size()));
  }
  return CUDA_SUCCESS;
}

// Gives each managed variable its memory, unless another module of the library has, and sets its
// entry in `addresses` to that.
CUresult MoveManaged(Context& context, const Source& source, ManagedVariables& managed,
                     std::span<const size_t> padded_sizes, std::vector<CUdeviceptr>& addresses) {
  const auto variables = source.variables();
  const std::lock_guard lock(managed.mutex);
  ManagedVariables fresh;
  const bool first = managed.addresses.empty();
  std::vector<CUdeviceptr>& homes = first ? fresh.addresses : managed.addresses;
  homes.resize(variables.size());
  std::map<CUdeviceptr, Move> moves;
  for (size_t i = 0; i < variables.size(); ++i) {
    if (!variables[i]->managed) continue;
    const size_t size = variables[i]->size;
    if (first) {
      void* start = nullptr;
      PTXD_TRY(context.Check(
          hip.hipMallocManaged(&start, std::max<size_t>(size, 1), CU_MEM_ATTACH_GLOBAL)));
      homes[i] = ToAddress(start);
      AddAllocation({.kind = Allocation::Kind::kManaged,
                     .size = size,
                     .context = &context,
                     .device_start = homes[i],
                     .host_start = homes[i],
                     .is_variable = true});
      PTXD_TRY(context.device.CopyNow(start, ToPointer(addresses[i]), size));
    }
    moves[addresses[i]] = {padded_sizes[i], homes[i]};
    addresses[i] = homes[i];
  }
  for (size_t i = 0; i < variables.size(); ++i) {
    if (variables[i]->managed && !first) continue;
    PTXD_TRY(Repoint(context.device, addresses[i], variables[i]->size, moves));
  }
  if (first) managed.addresses.swap(fresh.addresses);
  return CUDA_SUCCESS;
}

}  // namespace

ManagedVariables::~ManagedVariables() {
  for (const CUdeviceptr address : addresses) {
    if (RemoveAllocation(address)) hip.hipFree(ToPointer(address));
  }
}

Variables::~Variables() {
  for (const CUdeviceptr address : recorded_) RemoveAllocation(address);
}

CUresult Variables::Place(Context& context, const Source& source, HipModule resident,
                          ManagedVariables& managed) {
  bool any_managed = false;
  std::vector<size_t> sizes;
  for (const ptxd_manifest_variable* variable : source.variables()) {
    void* start = nullptr;
    PTXD_TRY(FindSymbol(context, resident, variable->name, &start, &sizes.emplace_back()));
    addresses_.push_back(ToAddress(start));
    any_managed |= variable->managed != 0;
    if (variable->managed || variable->size == 0) continue;
    AddAllocation({.size = variable->size,
                   .context = &context,
                   .device_start = ToAddress(start),
                   .is_variable = true});
    recorded_.push_back(ToAddress(start));
  }
  return any_managed ? MoveManaged(context, source, managed, sizes, addresses_) : CUDA_SUCCESS;
}

CUresult Variables::FillImports(Context& context, const Source& source, const ptxd_object& object,
                                HipModule loaded) const {
  for (const auto* table : std::span(object.import_tables, object.import_table_count)) {
    std::vector<CUdeviceptr> entries;
    bool stale = table->filled == 0;
    for (const char* name : std::span(table->variables, table->variable_count)) {
      size_t index = 0;
      if (source.FindVariable(name, &index) != CUDA_SUCCESS || index >= addresses_.size()) {
        return Fail(CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND,
                    "a kernel imports '%s', which its module does not define", name);
      }
      entries.push_back(addresses_[index]);
      stale |= source.variables()[index]->managed != 0;
    }
    if (!stale || entries.empty()) continue;
    void* start = nullptr;
    size_t size = 0;
    PTXD_TRY(FindSymbol(context, loaded, table->symbol, &start, &size));
    PTXD_TRY(context.device.CopyNow(start, entries.data(), entries.size() * sizeof entries[0]));
  }
  return CUDA_SUCCESS;
}

}  // namespace ptxd::shim
