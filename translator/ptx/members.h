// Which members of archives a link takes.
#pragma once

#include <string_view>
#include <vector>

#include "translator/ptx/module.h"

namespace ptxd::ptx {

// Where the parts of a linked source start, in order, less the members that define nothing which
// the others need. Where several define a name, the first is taken. Reads only the names that parts
// export and import, so it reports no error.
std::vector<Location> ChooseParts(std::string_view source);

}  // namespace ptxd::ptx
