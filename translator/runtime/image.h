// What the lowering tells the runtime about a texture or surface instruction. Both C and C++.
#pragma once

// NOLINTBEGIN(performance-enum-size)
// The form of a fetch.
enum {
  // How many coordinates address a texel of one layer or face.
  kFetchAxes = 3,
  kFetchCube = 4,
  // The coordinates are integers, in texels.
  kFetchIntegers = 8,
  // One channel of four texels. The channel's number is above the flag.
  kFetchGather = 16,
  kFetchChannelShift = 5,
};

// What becomes of an access outside a surface.
enum { kBoundaryTrap, kBoundaryClamp, kBoundaryZero };
// NOLINTEND(performance-enum-size)
