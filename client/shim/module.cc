#include "client/shim/module.h"

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "client/shim/capture.h"
#include "client/shim/support.h"

namespace ptxd::shim {
namespace {

// CUDA's limit. It bounds what a launch puts on the stack.
constexpr uint64_t kMaxParameterBytes = 32764;

CUresult FindInfo(const ptxd_object& object, const char* name, const ptxd_object_kernel** info) {
  for (const auto* kernel : std::span(object.kernels, object.kernel_count)) {
    if (std::string_view(kernel->name) == name) return Put(info, kernel);
  }
  for (const auto* failure : std::span(object.failures, object.failure_count)) {
    if (std::string_view(failure->kernel) == name) {
      return JitLog().Fail(CUDA_ERROR_INVALID_PTX, failure->diagnostics);
    }
  }
  return Fail(CUDA_ERROR_INVALID_IMAGE, "the translated module does not describe kernel '%s'",
              Readable(name).c_str());
}

CUresult FindCode(Context& context, const LoadedObject& object, const char* name, Code* code) {
  PTXD_TRY(FindInfo(*object.object, name, &code->info));
  uint64_t end = 0;
  for (size_t i = 0; i < code->info->parameter_count; ++i) {
    end =
        std::max(end, uint64_t{code->info->parameter_offsets[i]} + code->info->parameter_sizes[i]);
  }
  if (!code->overflows && end > kMaxParameterBytes) {
    return Fail(CUDA_ERROR_INVALID_PTX,
                "kernel '%s' has %zu bytes of parameters, and the limit is %zu",
                Readable(name).c_str(), end, kMaxParameterBytes);
  }
  code->parameter_bytes = end;
  PTXD_TRY(context.Check(hip.hipModuleGetFunction(&code->function, object.loaded, name)));
  const auto find_form = [&](const char* suffix, HipFunction* form) {
    const std::string symbol = std::string(name) + suffix;
    return context.Check(hip.hipModuleGetFunction(form, object.loaded, symbol.c_str()));
  };
  if (code->info->small_block_threads != 0)
    PTXD_TRY(find_form(PTXD_SMALL_SUFFIX, &code->small_form));
  if (code->info->atomic_pointer_count != 0)
    PTXD_TRY(find_form(PTXD_DEVICE_SUFFIX, &code->device_form));
  // HIP numbers these attributes as CUDA does.
  const auto ask = [&](CUfunction_attribute attribute, int* value) {
    return context.Check(hip.hipFuncGetAttribute(value, attribute, code->function));
  };
  PTXD_TRY(ask(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &code->static_lds));
  code->free_lds = context.device.lds_bytes - code->static_lds;
  PTXD_TRY(ask(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &code->local_bytes));
  PTXD_TRY(ask(CU_FUNC_ATTRIBUTE_NUM_REGS, &code->registers));
  return context.device.ReserveStack(context.stack_limit, code->local_bytes);
}

}  // namespace

LoadedObject::~LoadedObject() {
  if (loaded != nullptr) hip.hipModuleUnload(loaded);
}

Function& FunctionIn(Context& context, CUfunction handle) {
  if (IsFunction(handle)) return *handle;
  const auto* kernel = reinterpret_cast<CUkernel>(handle);
  return kernel->library.ModuleIn(context).functions[kernel->index];
}

CUresult CheckSharedFits(const Function& function, size_t dynamic_shared) {
  const unsigned fixed = function.code().info->shared_bytes;
  const unsigned most = function.module.context.device.max_shared_bytes();
  if (fixed + dynamic_shared <= most) return CUDA_SUCCESS;
  return Fail(CUDA_ERROR_INVALID_VALUE,
              "kernel '%s' asks for %u bytes of static and %zu of dynamic shared memory, and a "
              "block may have %u. If the program was built for a GPU that has more, name that "
              "GPU's compute capability in PTXD_COMPUTE_CAPABILITY",
              function.title().c_str(), fixed, dynamic_shared, most);
}

CUresult EnterFunction(CUfunction handle, Function** function) {
  PTXD_TRY(Initialized());
  if (!IsLaunchable(handle)) return CUDA_ERROR_INVALID_HANDLE;
  Context* context = IsFunction(handle) ? &handle->module.context : CurrentContext();
  if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  PTXD_TRY(context->Enter());
  *function = &FunctionIn(*context, handle);
  return (*function)->Load();
}

}  // namespace ptxd::shim

namespace shim = ptxd::shim;

const char* CUfunc_st::name() const { return module.source->kernels()[index]->name; }

std::string CUfunc_st::title() const { return shim::Readable(name()); }

int CUfunc_st::Preference(std::atomic<int> shim::Preferences::* which) const {
  const int own = preferences.*which;
  if (own >= 0 || module.library == nullptr) return own;
  return module.library->kernels[index].preferences[module.context.device.ordinal].*which;
}

size_t CUfunc_st::DynamicSharedLimit() const {
  const int set = Preference(&shim::Preferences::max_dynamic_shared);
  if (set >= 0) return set;
  return std::max<int>(0, shim::kDefaultSharedBytes - code().info->shared_bytes);
}

CUresult CUfunc_st::LoadSlowly(Form& form) {
  const std::lock_guard lock(mutex_);
  if (form.loaded) return CUDA_SUCCESS;
  PTXD_TRY(module.source->CheckKernel(index));
  // The first use may come during a capture, which forbids most of what follows.
  const shim::RelaxedCapture relaxed;
  form.code = {.owner = this, .overflows = &form == &overflow_};
  const std::string symbol =
      std::string(name()) + (form.code.overflows ? PTXD_OVERFLOW_SUFFIX : "");
  if (form.code.overflows) PTXD_TRY(module.context.device.ReserveOverflow());
  const CUmod_st::Resident* resident = nullptr;
  if (module.source->kernels()[index]->resident) {
    PTXD_TRY(module.GetResident(&resident));
    PTXD_TRY(shim::FindCode(module.context, resident->object, symbol.c_str(), &form.code));
  } else {
    auto own = std::make_unique<shim::LoadedObject>();
    PTXD_TRY(module.LoadObject(symbol.c_str(), own.get()));
    const std::span tables(own->object->import_tables, own->object->import_table_count);
    if (std::ranges::any_of(tables, &ptxd_object_import_table::variable_count)) {
      PTXD_TRY(module.GetResident(&resident));
      PTXD_TRY(resident->variables.FillImports(module.context, *module.source, *own->object,
                                               own->loaded));
    }
    PTXD_TRY(shim::FindCode(module.context, *own, symbol.c_str(), &form.code));
    form.object = std::move(own);
  }
  form.loaded.store(true, std::memory_order_release);
  return CUDA_SUCCESS;
}

void CUfunc_st::Unload() {
  const std::lock_guard lock(mutex_);
  for (Form* form : {&usual_, &overflow_}) {
    form->loaded = false;
    form->object.reset();
  }
}

CUmod_st::CUmod_st(shim::Context& context, std::shared_ptr<const shim::Source> source,
                   CUlib_st* library)
    : context(context), source(std::move(source)), library(library) {
  for (size_t i = 0; i < this->source->kernels().size(); ++i) functions.emplace_back(*this, i);
  JoinContext();
}

CUmod_st::~CUmod_st() {
  context.Disown(this);
  Unload();
}

void CUmod_st::JoinContext() {
  context.Own(this, [](void* resource) {
    auto* module = static_cast<CUmod_st*>(resource);
    module->library != nullptr ? module->Unload() : delete module;
  });
}

void CUmod_st::Unload() {
  std::unique_ptr<Resident> resident;
  {
    const std::lock_guard lock(resident_mutex_);
    resident.swap(resident_);
  }
  if (!resident && std::ranges::none_of(functions, &CUfunc_st::is_loaded)) return;
  // Kernels may still be running.
  if (context.device.Bind() == CUDA_SUCCESS) shim::WaitForDevice(context);
  for (CUfunc_st& function : functions) function.Unload();
}

CUresult CUmod_st::LoadObject(const char* kernel, shim::LoadedObject* object) {
  const char* target = context.device.properties.architecture;
  PTXD_TRY(source->Translate(target, kernel, &object->object));
  // A library's module outlives a reset of its context.
  JoinContext();
  const shim::HipError error = shim::hip.hipModuleLoadData(&object->loaded, object->object->data);
  if (error == shim::HipError::kSuccess) {
    return context.device.SetLoadersVariables(*object->object, object->loaded);
  }
  object->loaded = nullptr;
  return shim::Fail(context.Check(error), "HIP cannot load the %s code for '%s' (its error %d)",
                    target,
                    kernel != nullptr ? shim::Readable(kernel).c_str() : "the module's variables",
                    static_cast<int>(error));
}

CUresult CUmod_st::GetResident(const Resident** resident) {
  const std::lock_guard lock(resident_mutex_);
  if (!resident_) {
    const shim::RelaxedCapture relaxed;
    auto fresh = std::make_unique<Resident>();
    const shim::LoadedObject& object = fresh->object;
    PTXD_TRY(LoadObject(nullptr, &fresh->object));
    PTXD_TRY(fresh->variables.Place(context, *source, object.loaded,
                                    library != nullptr ? library->managed : own_managed_));
    PTXD_TRY(fresh->variables.FillImports(context, *source, *object.object, object.loaded));
    resident_ = std::move(fresh);
  }
  return shim::Put(resident, resident_.get());
}

CUresult CUmod_st::GetVariable(const char* name, CUdeviceptr* address, size_t* size) {
  PTXD_REQUIRE(address != nullptr || size != nullptr);
  size_t index = 0;
  PTXD_TRY(source->FindVariable(name, &index));
  if (size != nullptr) *size = source->variables()[index]->size;
  if (address == nullptr) return CUDA_SUCCESS;
  const Resident* resident = nullptr;
  PTXD_TRY(GetResident(&resident));
  return shim::Put(address, resident->variables.address(index));
}

CUkern_st::CUkern_st(CUlib_st& library, size_t index)
    : Launchable{Kind::kKernel, index},
      library(library),
      preferences(shim::driver().devices.size()) {}

CUlib_st::CUlib_st(std::shared_ptr<const shim::Source> source) : source(std::move(source)) {
  for (size_t i = 0; i < this->source->kernels().size(); ++i) kernels.emplace_back(*this, i);
}

CUlib_st::~CUlib_st() {
  for (CUmod_st* module = modules_; module != nullptr;) delete std::exchange(module, module->next);
}

CUmod_st& CUlib_st::ModuleIn(shim::Context& context) {
  const auto find = [&] {
    CUmod_st* module = modules_.load(std::memory_order_acquire);
    while (module != nullptr && &module->context != &context) module = module->next;
    return module;
  };
  if (CUmod_st* module = find()) return *module;
  const std::lock_guard lock(mutex_);
  if (CUmod_st* module = find()) return *module;
  auto* module = new CUmod_st(context, source, this);
  module->next = modules_;
  modules_.store(module, std::memory_order_release);
  return *module;
}
