// Gives each lane of a wave a place of its own in the code that follows a hazard.
//
// That code becomes one loop over its segments. In each round a lane runs on from where it stopped,
// until it must wait at a site or takes a way back, so no lane starves. A site runs in its place if
// all its members are there. Those of one kind also have a copy at the start of the round, where
// lanes from different places meet.
#pragma once

#include "translator/passes/hazards.h"

namespace ptxd::passes {

// The sites must hold their code. False if a hazard lies in or before a call that was not inlined
// and has a site or a wait, or before 65,535 segments. That leaves the module unusable.
bool ScheduleLanes(const Hazards& hazards, unsigned wave_size);

}  // namespace ptxd::passes
