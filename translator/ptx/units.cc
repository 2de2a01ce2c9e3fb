#include "translator/ptx/units.h"

#include <algorithm>
#include <span>
#include <string>
#include <unordered_set>
#include <utility>

#include "translator/ptx/digest.h"
#include "translator/ptx/limits.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

// Pointers without repeats, in order of first insertion.
template <typename T>
class OrderedSet {
 public:
  void Insert(std::span<const T* const> things) {
    for (const T* thing : things) {
      if (seen_.insert(thing).second) items.push_back(thing);
    }
  }

  std::vector<const T*> items;

 private:
  std::unordered_set<const T*> seen_;
};

// What some functions reach. They come first in `functions`.
struct Reach {
  OrderedSet<Function> functions;
  OrderedSet<Variable> variables;
  bool uses_function_addresses = false;
  bool tests_constant_space = false;
  bool uses_dynamic_shared = false;
};

Footprint FootprintOf(const Reach& reach) {
  Footprint footprint{.uses_dynamic_shared = reach.uses_dynamic_shared};
  for (const Variable* variable : reach.variables.items) {
    if (variable->space == Space::kGlobal || variable->is_dynamic_shared ||
        variable->is_outside_functions)
      continue;
    uint64_t& bytes =
        variable->space == Space::kShared ? footprint.shared_bytes : footprint.constant_bytes;
    bytes += -bytes % variable->alignment + variable->size;
  }
  return footprint;
}

class Divider {
 public:
  Divider(Module& module, const std::vector<const Variable*>& definitions)
      : module_(module), definitions_(definitions) {
    for (const Variable* variable : definitions) {
      if (variable->space == Space::kConst) constants_.push_back(variable);
    }
  }

  void Divide() {
    FindAddressesTaken();
    std::vector<Kernel*> resident;
    std::vector<Footprint> resident_footprints;
    for (Kernel& kernel : module_.kernels) {
      const Reach reach = Walk({&kernel.function, 1}, true);
      if (work_ > kMaxReach) {
        module_.diagnostics = {OverLimit(kernel.function->location, kMaxReach,
                                         "references reached by all the kernels together")};
        return;
      }
      const Footprint footprint = FootprintOf(reach);
      Diagnose(reach, footprint.shared_bytes, kernel);
      if (!kernel.diagnostics.empty()) continue;
      if (reach.uses_function_addresses) {
        resident.push_back(&kernel);
        resident_footprints.push_back(footprint);
        continue;
      }
      kernel.unit = AddUnit(reach, {.footprints = {footprint}});
      if (!footprint.uses_dynamic_shared) continue;
      kernel.overflow_unit = AddUnit(
          reach, {.footprints = {footprint}, .has_usual_forms = false, .has_overflow_forms = true});
    }
    if (resident.empty() && definitions_.empty() && addresses_taken_.items.empty()) return;
    std::vector<const Function*> roots;
    roots.reserve(resident.size() + addresses_taken_.items.size());
    for (const Kernel* kernel : resident) roots.push_back(kernel->function);
    roots.insert(roots.end(), addresses_taken_.items.begin(), addresses_taken_.items.end());
    const bool overflows =
        std::ranges::any_of(resident_footprints, &Footprint::uses_dynamic_shared);
    module_.resident_unit = AddUnit(Walk(roots, false), {.footprints = resident_footprints,
                                                         .has_overflow_forms = overflows,
                                                         .definitions = definitions_});
    for (Kernel* kernel : resident) kernel->unit = module_.resident_unit;
  }

 private:
  const Summary& SummaryOf(const Function* function) {
    const auto [entry, is_new] = summaries_.try_emplace(function);
    if (is_new) entry->second = Summarize(*function);
    return entry->second;
  }

  // Code that nothing reaches takes no address.
  void FindAddressesTaken() {
    for (const Variable* variable : definitions_) {
      for (const Variable::Address& address : variable->initial_addresses) {
        if (address.function) addresses_taken_.Insert({&address.function, 1});
      }
    }
    OrderedSet<Function> live = addresses_taken_;
    for (const Kernel& kernel : module_.kernels) live.Insert({&kernel.function, 1});
    for (size_t i = 0; i < live.items.size(); ++i) {
      const Summary& summary = SummaryOf(live.items[i]);
      live.Insert(summary.functions);
      if (live.items[i]->diagnostics.empty()) addresses_taken_.Insert(summary.addresses_taken);
    }
  }

  // Looking into failed functions finds more of what blocks a kernel.
  Reach Walk(std::span<const Function* const> roots, bool into_failed) {
    Reach reach;
    reach.functions.Insert(roots);
    for (size_t i = 0; i < reach.functions.items.size(); ++i) {
      const Function* function = reach.functions.items[i];
      if (!into_failed && !function->diagnostics.empty()) continue;
      const Summary& summary = SummaryOf(function);
      reach.functions.Insert(summary.functions);
      reach.variables.Insert(summary.variables);
      work_ += 1 + summary.functions.size() + summary.variables.size();
      reach.tests_constant_space |= summary.tests_constant_space;
      reach.uses_dynamic_shared |= summary.uses_dynamic_shared;
      if ((summary.calls_indirectly || !summary.addresses_taken.empty()) &&
          !std::exchange(reach.uses_function_addresses, true)) {
        reach.functions.Insert(addresses_taken_.items);
      }
    }
    if (reach.tests_constant_space || module_.has_short_pointers) {
      reach.variables.Insert(constants_);
      work_ += constants_.size();
    }
    return reach;
  }

  static void Diagnose(const Reach& reach, uint64_t shared_bytes, Kernel& kernel) {
    for (const Function* function : reach.functions.items) {
      for (const Diagnostic& diagnostic : function->diagnostics)
        AddDiagnostic(kernel.diagnostics, diagnostic);
    }
    if (shared_bytes <= kMaxStaticSharedBytes) return;
    AddDiagnostic(kernel.diagnostics, {kernel.function->location,
                                       Concat({"the kernel needs ", std::to_string(shared_bytes),
                                               " bytes of static shared memory, and AMD GPUs have ",
                                               std::to_string(kMaxStaticSharedBytes)}),
                                       "Build it with a smaller tile.", "too much shared memory"});
  }

  // `start` has a footprint for each kernel, and no functions or imports yet.
  uint32_t AddUnit(const Reach& reach, Unit start) {
    const std::vector<const Function*>& functions = reach.functions.items;
    Unit& unit = module_.units.emplace_back(std::move(start));
    const size_t kernels = unit.footprints.size();
    unit.kernels.assign(functions.begin(), functions.begin() + kernels);
    unit.functions.assign(functions.begin() + kernels, functions.end());
    for (const Variable* variable : reach.variables.items) {
      if (variable->is_outside_functions) {
        unit.thread_variables.push_back(variable);
      } else if (variable->space != Space::kShared) {
        unit.imports.push_back(variable);
      }
    }
    unit.has_short_pointers = module_.has_short_pointers;
    unit.digest = DigestOf(unit, summaries_);
    return module_.units.size() - 1;
  }

  Module& module_;
  const std::vector<const Variable*>& definitions_;
  std::vector<const Variable*> constants_;
  Summaries summaries_;
  OrderedSet<Function> addresses_taken_;
  uint64_t work_ = 0;
};

}  // namespace

void DivideIntoUnits(Module& module, const std::vector<const Variable*>& definitions) {
  Divider(module, definitions).Divide();
}

}  // namespace ptxd::ptx
