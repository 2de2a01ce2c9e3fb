#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include <initializer_list>
#include <string_view>

#include "server/status/render.h"

namespace ptxd::server {
namespace {

constexpr size_t kShownCauses = 10;
constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="refresh" content="10"><title>ptxd</title>
<style>
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }
body { max-width: 70rem; margin: 1.5rem auto; padding: 0 1rem }
h1 { margin: 0 } h2 { font-size: 1.1rem; margin: 1.6rem 0 .4rem }
p, dt, small, th { color: color-mix(in srgb, currentColor 70%, transparent) } p { margin: .2rem 0 }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(12rem, 1fr)); gap: .7rem }
dl div { border: 1px solid #8886; border-radius: 6px; padding: .6rem .8rem }
dd { margin: 0 } b { display: block; font-size: 1.6rem }
section { overflow-x: auto } table { border-collapse: collapse }
th, td { text-align: left; vertical-align: top; padding: .3rem 1.2rem .3rem 0 }
td { border-top: 1px solid #8884; white-space: nowrap }
.long td:nth-child(2), .long td:nth-child(4) { white-space: normal; overflow-wrap: anywhere; min-width: 12rem }
</style>
)";

// All text reaches the page through this.
std::string Element(std::string_view tag, std::string_view text) {
  const std::string escaped = absl::StrReplaceAll(
      text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
  return absl::StrCat("<", tag, ">", escaped, "</", tag, ">");
}

std::string Row(std::string_view tag, std::initializer_list<std::string_view> cells) {
  std::string row = "<tr>";
  for (const std::string_view cell : cells) row += Element(tag, cell);
  return row + "</tr>\n";
}

std::string Tile(std::string_view title, std::string_view figure, std::string_view detail) {
  return absl::StrCat("<div>", Element("dt", title), "<dd>", Element("b", figure),
                      Element("small", detail), "</dd></div>\n");
}

std::string Time(double seconds) {
  if (seconds < 100) return absl::StrFormat("%.1f s", seconds);
  if (seconds < 6000) return absl::StrFormat("%.0f min", seconds / 60);
  return absl::StrFormat("%.1f h", seconds / 3600);
}

std::string Size(uint64_t bytes) {
  const auto size = static_cast<double>(bytes);
  return size < 0x1p30 ? absl::StrFormat("%.1f MiB", size / 0x1p20)
                       : absl::StrFormat("%.1f GiB", size / 0x1p30);
}

std::string Date(absl::Time time) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", time, absl::UTCTimeZone());
}

std::string Tiles(const Snapshot& snapshot) {
  const Monitor::Report& events = snapshot.events;
  const uint64_t requests = events.hits + events.misses;
  std::string tiles = absl::StrCat(
      Tile("Hit rate",
           requests == 0 ? "none yet" : absl::StrFormat("%.1f%%", 100.0 * events.hits / requests),
           absl::StrCat(events.hits, " of ", requests, " requests")),
      Tile("Time saved, estimated", Time(events.saved_seconds),
           Time(events.compile_seconds.histogram.sample_sum) + " spent compiling"),
      Tile("Jobs in the queue", absl::StrCat(snapshot.pool.all_queued()),
           absl::StrCat(snapshot.pool.busy, " of ", snapshot.pool.workers, " workers busy")),
      Tile("Cache", Size(snapshot.store.bytes),
           absl::StrCat("of ", Size(snapshot.max_cache_size),
                        "; entries: ", snapshot.store.entries)));
  if (const auto& shared = snapshot.shared) {
    tiles += Tile("Shared tier", shared->reads.is_up ? "up" : "down",
                  absl::StrCat(shared->reads.hits, " read, ", shared->writes.backlog, " to write"));
  }
  return "<dl>\n" + tiles + "</dl>\n";
}

std::string Section(std::string_view title, std::string_view style, std::string_view head,
                    std::string_view rows) {
  if (rows.empty()) return Element("h2", title) + Element("p", "None.");
  return absl::StrCat(Element("h2", title), "<section><table class=\"", style, "\">", head, rows,
                      "</table></section>\n");
}

}  // namespace

std::string RenderStatusPage(const Snapshot& snapshot, bool shows_failures) {
  const Monitor::Report& events = snapshot.events;
  std::string causes;
  for (size_t i = 0; i < events.causes.size() && i < kShownCauses; ++i) {
    causes += Row("td", {events.causes[i].first, absl::StrCat(events.causes[i].second)});
  }
  std::string failures;
  for (const Monitor::Failure& it : events.failures) {
    failures +=
        Row("td", {Date(it.time), it.kernel, it.target, it.message, it.client, it.request_id});
  }
  return absl::StrCat(
      kHead, Element("h1", "ptxd"),
      Element("p", absl::StrCat(snapshot.is_ready ? "Ready" : "Draining", ". Toolchain ",
                                snapshot.fingerprint, ". Counts are since ", Date(events.started),
                                " UTC.")),
      Tiles(snapshot),
      Section("Most frequent refusals", "", Row("th", {"Cause", "Kernels"}), causes),
      shows_failures
          ? Section("Recent failures", "long",
                    Row("th", {"Time, UTC", "Kernel", "Target", "Failure", "Client", "Request"}),
                    failures)
          : Element("p", "Failures are shown only to root and the daemon's user, over loopback."),
      "</html>\n");
}

}  // namespace ptxd::server
