#include "client/loader/static_tls.h"

#include "client/loader/layout.h"
#include "client/loader/library_name.h"
#include "client/loader/system.h"

namespace ptxd::loader {
namespace {

constexpr std::string_view kVariable = "GLIBC_TUNABLES";
// Comes before the setting that a new start adds. glibc passes over tunables that it does not know.
constexpr std::string_view kRestarted = ":ptxd.restarted=1:";

uint64_t room;
uint64_t needed;

}  // namespace

void ReadTlsRoom() {
  room = kDefaultSpareTls;
  char* value = FindVariable(kVariable);
  if (value == nullptr) return;
  const std::string_view tunables = value;
  if (const size_t at = tunables.rfind(kTlsTunable); at != tunables.npos) {
    room = 0;
    for (const char* digit = value + at + kTlsTunable.size(); *digit >= '0' && *digit <= '9';) {
      room = room * 10 + (*digit++ - '0');
    }
  }
  // The room comes out of each thread's stack, so child processes are not to inherit it.
  if (const size_t at = tunables.find(kRestarted); at != tunables.npos) value[at] = '\0';
}

void MakeTlsRoom(const Object& library) {
  const Elf64_Phdr* tls = library.elf.Segment(PT_TLS);
  if (tls == nullptr) return;
  needed += tls->p_memsz + tls->p_align;
  if (needed <= room) return;
  // If the dynamic loader was run by name, its own arguments are gone.
  const Text program = ReadLink("/proc/self/exe");
  if (MappedFile(program.c_str()).elf().Segment(PT_INTERP) == nullptr) return;
  const char* tunables = FindVariable(kVariable);
  Text setting({kVariable, "=", tunables != nullptr ? tunables : "ptxd.none=1", kRestarted});
  setting.Append({kTlsTunable});
  setting.AppendNumber(needed + kExtraTls);
  if (setting.view().size() + 1 < PATH_MAX) Replace(program.c_str(), {}, setting.c_str());
}

}  // namespace ptxd::loader
