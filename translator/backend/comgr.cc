#include "translator/backend/comgr.h"

#include <amd_comgr/amd_comgr.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/Object/ArchiveWriter.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/raw_ostream.h>

#include <vector>

namespace ptxd::backend {
namespace {

// For calls that fail only when memory runs out or they are misused.
void Check(amd_comgr_status_t status) {
  if (status == AMD_COMGR_STATUS_SUCCESS) return;
  if (status == AMD_COMGR_STATUS_ERROR_OUT_OF_RESOURCES) llvm::report_bad_alloc_error("comgr");
  const char* text = "";
  amd_comgr_status_string(status, &text);
  llvm::report_fatal_error(llvm::Twine("comgr: ") + text);
}

class DataSet {
 public:
  DataSet() { Check(amd_comgr_create_data_set(&set_)); }
  ~DataSet() { amd_comgr_destroy_data_set(set_); }
  DataSet(const DataSet&) = delete;
  DataSet& operator=(const DataSet&) = delete;

  amd_comgr_data_set_t handle() const { return set_; }

  // The name becomes that of a temporary file.
  void Add(amd_comgr_data_kind_t kind, const std::string& name, std::string_view bytes) {
    amd_comgr_data_t data;
    Check(amd_comgr_create_data(kind, &data));
    Check(amd_comgr_set_data(data, bytes.size(), bytes.data()));
    Check(amd_comgr_set_data_name(data, name.c_str()));
    Check(amd_comgr_data_set_add(set_, data));
    Check(amd_comgr_release_data(data));
  }

  // The first item of that kind. Empty if there is none.
  std::string Get(amd_comgr_data_kind_t kind) const {
    size_t size = 0;
    Check(amd_comgr_action_data_count(set_, kind, &size));
    if (size == 0) return {};
    amd_comgr_data_t data;
    Check(amd_comgr_action_data_get_data(set_, kind, 0, &data));
    Check(amd_comgr_get_data(data, &size, nullptr));
    std::string bytes(size, '\0');
    Check(amd_comgr_get_data(data, &size, bytes.data()));
    Check(amd_comgr_release_data(data));
    return bytes;
  }

 private:
  amd_comgr_data_set_t set_{};
};

llvm::Expected<std::string> Link(const DataSet& input) {
  amd_comgr_action_info_t info;
  Check(amd_comgr_create_action_info(&info));
  const llvm::scope_exit cleanup([&] { amd_comgr_destroy_action_info(info); });
  // comgr wants a GPU that it knows, but the linker goes by the objects.
  Check(amd_comgr_action_info_set_isa_name(info, "amdgcn-amd-amdhsa--gfx906"));
  const char* options[] = {"-Wl,--whole-archive"};
  Check(amd_comgr_action_info_set_option_list(info, options, std::size(options)));
  Check(amd_comgr_action_info_set_logging(info, true));

  const DataSet output;
  if (amd_comgr_do_action(AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_EXECUTABLE, info, input.handle(),
                          output.handle()) != AMD_COMGR_STATUS_SUCCESS) {
    return llvm::createStringError(output.Get(AMD_COMGR_DATA_KIND_LOG));
  }
  return output.Get(AMD_COMGR_DATA_KIND_EXECUTABLE);
}

}  // namespace

llvm::Expected<std::string> LinkObjects(std::span<const std::string_view> objects) {
  // With more than 128 inputs, comgr 6.3 hands the linker names that it has freed.
  std::vector<llvm::NewArchiveMember> members;
  members.reserve(objects.size());
  for (const std::string_view object : objects) {
    members.emplace_back(llvm::MemoryBufferRef(object, "unit.o"));
  }
  auto archive = llvm::writeArchiveToBuffer(members, llvm::SymtabWritingMode::NoSymtab,
                                            llvm::object::Archive::K_GNU,
                                            /*Deterministic=*/true, /*Thin=*/false);
  if (!archive) return archive.takeError();
  DataSet input;
  input.Add(AMD_COMGR_DATA_KIND_RELOCATABLE, "units.a", (*archive)->getBuffer());
  return Link(input);
}

}  // namespace ptxd::backend
