// How much of the machine a process may use. A child inherits that, which does not suit one that
// works for others too.
#pragma once

#include <sys/types.h>

namespace ptxd::client {

// Raises the soft limits to the hard ones, and takes every core and the ordinary priority, as far
// as the kernel allows. Makes system calls only.
void WidenAllowance();

// Whether a child of this thread, after WidenAllowance, would be better off than that process: by
// its hard limits or, if those are equal, by its cores and priority. False both ways if each has
// something that the other lacks.
bool CouldOutdo(pid_t process);

}  // namespace ptxd::client
