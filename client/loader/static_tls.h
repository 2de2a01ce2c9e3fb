// With an audit module, glibc sizes static TLS before it has seen the program's libraries, so
// theirs has to fit in the spare room. That of jemalloc or ThreadSanitizer does not.
#pragma once

#include "client/loader/process.h"

namespace ptxd::loader {

// Comes first.
void ReadTlsRoom();

// For each library that the program starts with. If there is too little room, starts the program
// again with enough. None of its code has run by then.
void MakeTlsRoom(const Object& library);

}  // namespace ptxd::loader
