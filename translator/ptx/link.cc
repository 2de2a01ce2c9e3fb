#include "translator/ptx/link.h"

#include <algorithm>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>

#include "translator/ptx/checker.h"
#include "translator/ptx/limits.h"
#include "translator/ptx/text.h"

namespace ptxd::ptx {
namespace {

struct BuiltinFunction {
  Builtin builtin;
  std::string_view name;
  // The bytes of each, as a digit.
  std::string_view results, parameters;
};

constexpr BuiltinFunction kBuiltins[] = {
    {Builtin::kVprintf, "vprintf", "4", "88"},
    {Builtin::kAssertFail, "__assertfail", "", "88488"},
    {Builtin::kMalloc, "malloc", "8", "8"},
    {Builtin::kMalloc, "__cuda_syscall_aligned_malloc", "8", "88"},
    {Builtin::kFree, "free", "", "8"}};

bool HasSizes(const std::vector<Signature::Formal>& formals, std::string_view sizes) {
  return std::ranges::equal(
      formals, sizes, [](auto formal, char digit) { return formal.size + '0' == uint64_t(digit); });
}

std::string DescribeSizes(std::string_view sizes) {
  std::string text;
  for (const char digit : sizes)
    text += Concat({text.empty() ? ".b" : ", .b", std::to_string((digit - '0') * 8)});
  return Concat({"(", text, ")"});
}

bool IsKernel(const Entity& entity) { return entity.function && entity.function->is_kernel; }
bool IsExported(const Entity& entity) {
  return entity.linkage > Linkage::kExtern || IsKernel(entity);
}
bool IsStrong(const Entity& entity) {
  return entity.linkage != Linkage::kWeak && entity.linkage != Linkage::kCommon;
}

// Kernels and variables share the code object's symbols with the runtime and the device libraries.
bool IsReserved(std::string_view name) {
  constexpr std::string_view kPrefixes[] = {"__ptxd_", "__ockl_", "__oclc_", "__ocml"};
  return std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

// Of two definitions, the greater is kept. Only common variables compete by size and value.
auto Rank(const Entity& entity) {
  const Variable* common = entity.linkage == Linkage::kCommon ? entity.variable : nullptr;
  return std::tuple(
      IsStrong(entity), common != nullptr, common ? common->size : 0,
      common && !(common->initial_bytes.empty() && common->initial_addresses.empty()));
}

class Linker {
 public:
  explicit Linker(Context& context) : context_(context), entities_(context.entities) {}

  std::vector<const Variable*> Link() {
    ChooseDefinitions();
    for (Entity& entity : entities_) Resolve(entity);
    for (Entity& entity : entities_) {
      if (!entity.replacement && entity.variable) LinkInitializer(entity);
    }
    SpreadFaults();
    for (Entity& entity : entities_) {
      if (!entity.replacement && entity.function) LinkCode(entity);
    }
    ListKernels();
    return NameVariables();
  }

 private:
  void Fail(const Entity& entity, std::string_view why, std::string cause) {
    if (context_.module.diagnostics.size() == kMaxDiagnostics) return;
    context_.module.diagnostics.push_back(
        {entity.location(), Concat({Quote(entity.name()), " ", why}), "", std::move(cause)});
  }

  void ChooseDefinitions() {
    for (Entity& entity : entities_) {
      if (entity.is_defined && (entity.variable || IsKernel(entity)) && IsReserved(entity.name())) {
        Fail(entity, "is a name that ptxd's runtime reserves", "reserved name");
      }
      if (!(entity.is_defined || entity.replacement) || !IsExported(entity)) continue;
      Entity*& chosen = exports_[entity.name()];
      if (chosen && IsStrong(*chosen) && IsStrong(entity))
        Fail(entity, "is defined twice", "duplicate name");
      if (!chosen || Rank(entity) > Rank(*chosen)) chosen = &entity;
    }
  }

  void Resolve(Entity& entity) {
    if (entity.is_defined ? IsExported(entity) : !entity.replacement) {
      const auto found = exports_.find(entity.name());
      if (found != exports_.end() && found->second != &entity) entity.replacement = found->second;
    }
    if (!entity.replacement) {
      if (!entity.is_defined) Supply(entity);
      return;
    }
    const Entity& other = *entity.replacement;
    if (entity.function
            ? other.function && IsKernel(entity) == IsKernel(other) &&
                  Agree(*entity.signature, *other.signature)
            : other.variable && entity.variable->space == other.variable->space &&
                  (entity.variable->size <= other.variable->size || !other.is_defined)) {
      if (entity.variable) {
        other.variable->alignment = std::max(other.variable->alignment, entity.variable->alignment);
      }
    } else {
      Fail(entity, "does not agree with the definition that it stands for",
           "conflicting declaration");
    }
  }

  // For a declaration with no definition.
  void Supply(Entity& entity) {
    if (entity.variable && entity.variable->space == Space::kShared) {
      entity.is_defined = true;
      return;
    }
    const Location location = entity.location();
    const std::string& name = entity.name();
    Diagnostic why{location, Quote(name) + " is declared, but not defined",
                   "Link the module with the one that defines it.", "undefined " + Shorten(name)};
    const auto* builtin = std::ranges::find(kBuiltins, name, &BuiltinFunction::name);
    if (entity.variable) {
      entity.fault = &context_.faults.emplace_back(why);
      unresolved_.insert(&entity);
      return;
    }
    // Clang leaves these to the C++ library, and puts them in the tables of abstract classes.
    if (name == "__cxa_pure_virtual" || name == "__cxa_deleted_virtual") {
      entity.function->body = {
          {.spelling = InternSpelling(context_, "trap", location).spelling, .location = location}};
      return;
    }
    if (builtin != std::end(kBuiltins)) {
      if (HasSizes(entity.signature->results, builtin->results) &&
          HasSizes(entity.signature->parameters, builtin->parameters)) {
        *entity.function = {.name = name, .builtin = builtin->builtin, .location = location};
        return;
      }
      why = {location,
             Concat({"expected ", Quote(name), " to take ", DescribeSizes(builtin->parameters),
                     " and return ", DescribeSizes(builtin->results)}),
             "", "bad call"};
    } else if (const Refusal* refusal = FindRefusal(Refusal::Kind::kFunction, name)) {
      why = Refuse(*refusal, name, location);
    } else {
      unresolved_.insert(&entity);
    }
    entity.function->diagnostics = {why};
  }

  // Each step leads from an inner declaration to an outer one, an alias's target or an export.
  Entity& Target(const Entity::Reference& reference) {
    Entity* entity = reference.target;
    for (uint32_t steps = 0; entity->replacement; entity = entity->replacement) {
      if (++steps <= 2 * kMaxNesting) continue;
      if (context_.module.diagnostics.empty())
        Fail(*entity, "is an alias of itself", "conflicting declaration");
      break;
    }
    // A library holds much that a program never reaches, so there it fails only what does.
    if (context_.is_linked && !entity->is_in_archive && unresolved_.erase(entity)) {
      Fail(*entity, "is used, but none of the linked modules defines it",
           "undefined " + Shorten(entity->name()));
    }
    return *entity;
  }

  // Why the function's address cannot be taken.
  static std::optional<Diagnostic> RefuseAddress(const Function& function, Location location) {
    if (function.is_kernel) {
      const Refusal& launch = *FindRefusal(Refusal::Kind::kFunction, "cudaLaunchDevice");
      return Diagnostic{location,
                        Concat({"the address of kernel ", Quote(function.name),
                                " is not supported (", launch.cause, ")"}),
                        std::string(launch.hint), std::string(launch.cause)};
    }
    if (function.builtin == Builtin::kNone) return std::nullopt;
    return Diagnostic{location, "the address of " + Quote(function.name) + " is not supported",
                      "Call it from a function of your own, and take the address of that.",
                      "address of a built-in function"};
  }

  // An address that cannot be given stays zero, and the code that names the variable fails.
  void LinkInitializer(Entity& entity) {
    std::vector<Variable::Address>& addresses = entity.variable->initial_addresses;
    for (size_t i = 0; i < addresses.size(); ++i) {
      const Entity& target = Target(entity.references[i]);
      if (target.variable) {
        holders_[&target].push_back(&entity);
        if (target.is_defined) addresses[i].variable = target.variable;
      } else if (const auto refusal =
                     RefuseAddress(*target.function, entity.references[i].location)) {
        if (!entity.fault) entity.fault = &context_.faults.emplace_back(*refusal);
      } else {
        addresses[i].function = target.function;
      }
    }
    std::erase_if(addresses,
                  [](const auto& address) { return !address.variable && !address.function; });
  }

  void SpreadFaults() {
    std::vector<const Entity*> faulty;
    for (const Entity& entity : entities_) {
      if (entity.fault) faulty.push_back(&entity);
    }
    for (size_t i = 0; i < faulty.size(); ++i) {
      for (Entity* holder : holders_[faulty[i]]) {
        if (holder->fault) continue;
        holder->fault = faulty[i]->fault;
        faulty.push_back(holder);
      }
    }
  }

  void LinkCode(const Entity& entity) {
    std::vector<Diagnostic>& diagnostics = entity.function->diagnostics;
    for (const Entity::Reference& reference : entity.references) {
      const Entity& target = Target(reference);
      if (target.variable) {
        reference.operand->variable = target.variable;
        if (target.fault) AddDiagnostic(diagnostics, *target.fault);
        continue;
      }
      reference.operand->function = target.function;
      if (reference.is_callee) continue;
      if (const auto refusal = RefuseAddress(*target.function, reference.location)) {
        AddDiagnostic(diagnostics, *refusal);
        *reference.operand = {};
      }
    }
  }

  void ListKernels() {
    std::vector<Kernel>& kernels = context_.module.kernels;
    for (const Entity& entity : entities_) {
      if (!IsKernel(entity) || !entity.is_defined || entity.replacement) continue;
      if (kernels.size() == kMaxKernels) {
        context_.module.diagnostics = {OverLimit(entity.location(), kMaxKernels, "kernels")};
        return;
      }
      kernels.push_back({.function = entity.function});
    }
    std::ranges::sort(kernels, {}, [](const Kernel& kernel) { return kernel.function->location; });
  }

  // Where names clash, an exported variable keeps its own, and then one at module scope.
  std::vector<const Variable*> NameVariables() {
    std::vector<const Entity*> named;
    std::vector<const Variable*> variables;
    for (const Entity& entity : entities_) {
      if (entity.variable && entity.is_defined && !entity.replacement &&
          entity.variable->space != Space::kShared) {
        named.push_back(&entity);
        variables.push_back(entity.variable);
      }
    }
    std::ranges::stable_sort(
        named, {}, [](const Entity* e) { return IsExported(*e) ? 0 : 1 + e->is_in_function; });
    // How many times each name has been asked for.
    std::unordered_map<std::string, uint32_t> uses;
    for (const Kernel& kernel : context_.module.kernels) uses[kernel.function->name] = 1;
    std::vector<const Entity*> clashing;
    for (const Entity* entity : named) {
      if (!uses.emplace(entity->name(), 1).second) clashing.push_back(entity);
    }
    for (const Entity* entity : clashing) {
      const std::string base = entity->name();
      do {
        entity->name() = Concat({base, "$", std::to_string(uses[base]++)});
      } while (!uses.emplace(entity->name(), 1).second);
    }
    return variables;
  }

  Context& context_;
  std::deque<Entity>& entities_;
  std::unordered_map<std::string, Entity*> exports_;
  std::unordered_set<const Entity*> unresolved_;
  // For a variable, those whose initial value has its address.
  std::unordered_map<const Entity*, std::vector<Entity*>> holders_;
};

}  // namespace

std::vector<const Variable*> Link(Context& context) { return Linker(context).Link(); }

}  // namespace ptxd::ptx
