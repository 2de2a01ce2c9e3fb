// Gives the program our libraries, whatever name or path it asks for them by.
#pragma once

namespace ptxd::loader {

// What the dynamic loader is to open in place of `name`, at the stage of its search that an
// LA_SER_* value gives.
const char* Redirect(const char* name, unsigned stage);

}  // namespace ptxd::loader
