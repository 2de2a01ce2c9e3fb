// ptxctl list, inspect, pin, unpin, evict and verify.
#include <array>
#include <ctime>
#include <format>
#include <iostream>
#include <nlohmann/json.hpp>
#include <span>

#include "client/cli/admin.h"
#include "client/cli/admin_subjects.h"
#include "client/cli/report.h"
#include "client/common/diagnostics.h"
#include "client/common/transport.h"

namespace ptxd::client {
namespace {

constexpr std::array<std::string_view, 3> kLinkages = {"standalone", "importing", "resident"};
constexpr std::array<std::string_view, 3> kFormats = {"hsaco", "llvm", "asm"};
constexpr std::string_view kRow = "{:<12.12}  {:<8}  {:>10}  {:<20}  {:<3}  {:<12.12}  {:<7}  {}\n";

std::string_view NameOf(const auto& names, uint32_t value) {
  return value < names.size() ? std::string_view(names[value]) : "unknown";
}

std::string FormatTime(uint64_t seconds) {
  const auto time = static_cast<time_t>(seconds);
  tm parts{};
  std::array<char, 64> text;
  gmtime_r(&time, &parts);
  return {text.data(), strftime(text.data(), text.size(), "%FT%TZ", &parts)};
}

std::string CountEntries(uint64_t number) {
  return std::to_string(number) + (number == 1 ? " entry" : " entries");
}

// Leaves out what does not apply to its kind.
Json ToJson(const CacheEntry& entry) {
  const std::string_view kind = NameOf(kEntryKinds, entry.kind);
  Json json = {{"key", entry.key},
               {"kind", kind},
               {"size", entry.size},
               {"last_used", entry.last_used ? Json(FormatTime(*entry.last_used)) : Json()},
               {"pinned", entry.pinned}};
  const auto add = [&](const char* name, std::string_view text) {
    if (!text.empty()) json[name] = text;
  };
  add("tenant", entry.tenant);
  add("source", entry.source);
  add("fingerprint", entry.fingerprint);
  add("target", entry.target);
  if (!entry.target.empty()) add("wave_mode", NameOf(kWaveModes, entry.wave_mode));
  if (kind == "response") {
    add("linkage", NameOf(kLinkages, entry.linkage));
    add("format", NameOf(kFormats, entry.format));
  }
  add("kernel", entry.kernel);
  add("sha256", entry.sha256);
  return json;
}

void PrintRow(const CacheEntry& entry, bool first) {
  if (first) {
    std::cout << std::format(kRow, "KEY", "KIND", "BYTES", "LAST USED", "PIN", "SOURCE", "TARGET",
                             "KERNEL");
  }
  const auto shown = [](const std::string& text) { return text.empty() ? "-" : text; };
  std::cout << std::format(kRow, entry.key, NameOf(kEntryKinds, entry.kind), entry.size,
                           entry.last_used ? FormatTime(*entry.last_used) : "-",
                           entry.pinned ? "yes" : "-", shown(entry.source), shown(entry.target),
                           shown(entry.kernel));
}

void PrintFields(const CacheEntry& entry, bool first) {
  if (!first) std::cout << '\n';
  const Json fields = ToJson(entry);
  for (const auto& [name, value] : fields.items()) {
    const std::string text = value.is_string() ? value.get<std::string>()
                             : value.is_null() ? "unknown"
                                               : value.dump();
    std::cout << std::format("{:<12} {}\n", name, text);
  }
}

// Prints each entry as it comes, as there may be millions.
int Show(AdminClient& admin, const AdminOptions& options, bool in_full) {
  const Result<Subjects> subjects = ResolveSubjects(options);
  if (!subjects.ok()) return Report(subjects.error());
  uint64_t count = 0;
  uint64_t bytes = 0;
  int status = kDone;
  const auto error =
      admin.List(subjects->selection, options.limit, in_full, [&](const CacheEntry& entry) {
        const bool first = count++ == 0;
        bytes += entry.size;
        if (options.json) {
          std::cout << (first ? "{\"entries\": [\n  " : ",\n  ") << ToJson(entry);
        } else {
          in_full ? PrintFields(entry, first) : PrintRow(entry, first);
        }
        if (in_full && entry.sha256.empty()) {
          status = Report({ErrorKind::kRefused, entry.key + " could not be read"});
        }
      });
  if (error) return Report(*error);
  if (options.json) {
    std::cout << (count == 0 ? "{\"entries\": [" : "\n")
              << std::format("], \"count\": {}, \"bytes\": {}}}\n", count, bytes);
  } else if (!in_full) {
    std::cout << CountEntries(count) << ", " << Count(bytes, "byte") << '\n';
  }
  return in_full && count == 0 ? Report({ErrorKind::kRefused, "no entry matches"}) : status;
}

// Makes the change and prints it. `unchanged` says why an entry was left as it was.
Result<Change> Apply(const AdminOptions& options, const std::string& verb,
                     std::string_view unchanged,
                     const std::function<Result<Change>(const Selection&)>& call) {
  Result<Subjects> subjects = ResolveSubjects(options);
  if (!subjects.ok()) return subjects.error();
  Result<Change> change = call(subjects->selection);
  if (!change.ok()) return change;
  for (std::string& item : change->unmatched) {
    if (subjects->names.contains(item)) item = subjects->names[item];
    std::cerr << "ptxctl: " << Printable(item) << ": no entry matches\n";
  }
  if (options.json) {
    Json report = {{"selected", change->selected},
                   {verb, change->changed},
                   {"bytes", change->bytes},
                   {"unmatched", change->unmatched}};
    if (options.shared) report["objects"] = change->objects;
    PrintJson(report);
    return change;
  }
  std::cout << std::format("{} {} of {}, {}", verb, change->changed, CountEntries(change->selected),
                           Count(change->bytes, "byte"));
  if (options.shared) std::cout << ", and " << Count(change->objects, "object") << " of the bucket";
  if (change->changed < change->selected) std::cout << ". The others " << unchanged;
  std::cout << '\n';
  return change;
}

}  // namespace

int RunList(AdminClient& admin, const AdminOptions& options) {
  return Show(admin, options, /*in_full=*/false);
}

int RunInspect(AdminClient& admin, const AdminOptions& options) {
  return Show(admin, options, /*in_full=*/true);
}

int RunPin(AdminClient& admin, const AdminOptions& options) {
  const Result<Change> change = Apply(options, "pinned", "were pinned already",
                                      [&](const auto& it) { return admin.SetPinned(it, true); });
  if (!change.ok()) return Report(change.error());
  if (change->selected > 0 && change->unmatched.empty()) return kDone;
  return Report({ErrorKind::kRefused, "only what is cached can be pinned: run ptxctl warm first"});
}

int RunUnpin(AdminClient& admin, const AdminOptions& options) {
  const Result<Change> change = Apply(options, "unpinned", "were not pinned",
                                      [&](const auto& it) { return admin.SetPinned(it, false); });
  return change.ok() ? kDone : Report(change.error());
}

int RunEvict(AdminClient& admin, const AdminOptions& options) {
  const Result<Change> change = Apply(options, "evicted", "are pinned", [&](const auto& it) {
    return admin.Evict(it, options.shared);
  });
  if (!change.ok()) return Report(change.error());
  int status = kDone;
  if (options.shared && change->pinned > 0) {
    status = Report({ErrorKind::kRefused, "pinned entries stay in the bucket: unpin them first"});
  }
  if (change->unlabelled_objects > 0) {
    status = Report({ErrorKind::kRefused,
                     std::format("the bucket still has {} that may be selected, but an earlier "
                                 "release or damage left no label to tell. To remove all such: "
                                 "ptxctl evict --shared --kind unknown",
                                 Count(change->unlabelled_objects, "object"))});
  }
  return status;
}

int RunVerify(AdminClient& admin, const AdminOptions& options) {
  const Result<Subjects> subjects = ResolveSubjects(options);
  if (!subjects.ok()) return Report(subjects.error());
  const Result<Verification> found = admin.Verify(subjects->selection);
  if (!found.ok()) return Report(found.error());
  const uint64_t damaged = found->damaged.size() + found->lost;
  if (options.json) {
    Json dropped = Json::array();
    for (const CacheEntry& entry : found->damaged) dropped.push_back(ToJson(entry));
    PrintJson({{"sound", found->sound},
               {"bytes", found->bytes},
               {"damaged", damaged},
               {"rebuilt", found->rebuilt},
               {"dropped", dropped}});
  } else {
    for (const CacheEntry& entry : found->damaged) PrintRow(entry, &entry == found->damaged.data());
    if (found->rebuilt) std::cout << "The store's structure was damaged, and is rebuilt.\n";
    std::cout << std::format("{} sound, {}; {} damaged and dropped\n", CountEntries(found->sound),
                             Count(found->bytes, "byte"), damaged);
  }
  return damaged > 0 || found->rebuilt ? kFailed : kDone;
}

}  // namespace ptxd::client
