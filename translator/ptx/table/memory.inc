PTX_SECTION("Moves and addresses")
PTX_FORM(Move, "mov", "b16|b32|b64|b128", "=T0*P, T0*P")
PTX_FORM(Move, "mov", "pred|u16|u32|u64|s16|s32|s64|f32|f64", "=T0, T0")
PTX_FORM(Move, "mov", "v2 b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64", "=T0*V, T0*V")
PTX_FORM(Move, "mov", "v4 b16|b32|u16|u32|s16|s32|f32", "=T0*V, T0*V")
PTX_SET("any_space", "global|shared|shared::cta|shared::cluster|local|const|param|param::entry")
PTX_FORM(ConvertAddress, "cvta", "to $any_space u64", "=T0, T0")
PTX_FORM(ConvertAddress, "cvta", "global|const u64", "=T0, T0")
PTX_FORM(ConvertAddress, "cvta", "shared|shared::cta|shared::cluster|local|param|param::entry u64", "=T0, T0", "window")
PTX_REFUSED("cvta", "u32", "32-bit generic address", "Build with 64-bit pointers.")
PTX_FORM(IsSpace, "isspacep", "$any_space", "=pred, u64")

PTX_SECTION("Loads and stores")
PTX_SET("access_narrow", "b8|b16|b32|u8|u16|u32|s8|s16|s32|f32")
PTX_SET("access_word", "b32|u32|s32|f32")
PTX_SET("access_wide", "b64|u64|s64|f64")
PTX_SET("access_type", "b8|b16|b32|b64|u8|u16|u32|u64|s8|s16|s32|s64|f32|f64")
PTX_SET("access_scope", "cta|cluster|gpu|sys")
PTX_SET("shared_space", "shared|shared::cta|shared::cluster")
PTX_SET("load_cache", "ca|cg|cs|lu|cv")
PTX_SET("store_cache", "wb|cg|cs|wt")
PTX_SET("l1_priority", "L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate")
PTX_SET("l2_priority", "L2::evict_normal|L2::evict_first|L2::evict_last")
PTX_SET("prefetch_size", "L2::64B|L2::128B|L2::256B")

// The shapes of an access of at most 128 bits, and those of 256 bits, which need global memory.
#define PTX_ACCESS(handler, opcode, modifiers, ...)                       \
  PTX_FORM(handler, opcode, modifiers " [v2] $access_type", __VA_ARGS__)     \
  PTX_FORM(handler, opcode, modifiers " v4 $access_narrow", __VA_ARGS__)     \
  PTX_FORM(handler, opcode, modifiers " b128", __VA_ARGS__)
#define PTX_GLOBAL_ACCESS(handler, opcode, modifiers, ...)                                  \
  PTX_ACCESS(handler, opcode, modifiers, __VA_ARGS__)                                       \
  PTX_FORM(handler, opcode, modifiers " [$l2_priority] v4 $access_wide", __VA_ARGS__)          \
  PTX_FORM(handler, opcode, modifiers " [$l2_priority] v8 $access_word", __VA_ARGS__)

PTX_ACCESS(Load, "ld", "[weak] $shared_space|local|const|param|param::entry|param::func [$load_cache]", "=T0+*V, addr", "polls:cg|cv")
PTX_GLOBAL_ACCESS(Load, "ld", "[weak] [global] [$load_cache|$l1_priority] [L2::cache_hint] [$prefetch_size]", "=T0+*V, addr, policy", "polls:cg|cv")
PTX_GLOBAL_ACCESS(Load, "ld", "global nc [ca|cg|cs|$l1_priority] [L2::cache_hint] [$prefetch_size]", "=T0+*V, addr, policy")
PTX_ACCESS(Load, "ld", "volatile $shared_space|local", "=T0+*V, addr", "polls")
PTX_GLOBAL_ACCESS(Load, "ld", "volatile [global] [$prefetch_size]", "=T0+*V, addr", "polls")
PTX_ACCESS(Load, "ld", "relaxed|acquire $access_scope $shared_space", "=T0+*V, addr", "polls")
PTX_GLOBAL_ACCESS(Load, "ld", "relaxed|acquire $access_scope [global] [$l1_priority] [L2::cache_hint] [$prefetch_size]", "=T0+*V, addr, policy", "polls")
PTX_FORM(Load, "ld", "mmio relaxed sys [global] $access_type|b128", "=T0+, addr", "polls")
PTX_ACCESS(Load, "ldu", "[global]", "=T0+*V, addr")

PTX_ACCESS(Store, "st", "[weak] $shared_space|local|param|param::func [$store_cache]", "addr, T0+*V")
PTX_GLOBAL_ACCESS(Store, "st", "[weak] [global] [$store_cache|$l1_priority] [L2::cache_hint]", "addr, T0+*V_, policy")
PTX_ACCESS(Store, "st", "volatile $shared_space|local", "addr, T0+*V")
PTX_GLOBAL_ACCESS(Store, "st", "volatile [global]", "addr, T0+*V_")
PTX_ACCESS(Store, "st", "relaxed|release $access_scope $shared_space", "addr, T0+*V")
PTX_GLOBAL_ACCESS(Store, "st", "relaxed|release $access_scope [global] [$l1_priority] [L2::cache_hint]", "addr, T0+*V_, policy")
PTX_FORM(Store, "st", "mmio relaxed sys [global] $access_type|b128", "addr, T0+")
PTX_FORM(Store, "st.async", "release gpu|sys [global] $access_type", "addr, T0+")
PTX_FORM(Store, "st.async", "mmio release sys [global] $access_type", "addr, T0+")

#undef PTX_ACCESS
#undef PTX_GLOBAL_ACCESS

PTX_SECTION("Asynchronous copies")
PTX_FORM(AsyncCopy, "cp.async", "ca shared|shared::cta global [L2::cache_hint] [$prefetch_size]", "addr, addr, imm(4|8|16), u32/pred?, policy")
PTX_FORM(AsyncCopy, "cp.async", "cg shared|shared::cta global [L2::cache_hint] [$prefetch_size]", "addr, addr, imm(16), u32/pred?, policy")
PTX_FORM(AsyncCopyWait, "cp.async.commit_group", "", "")
PTX_FORM(AsyncCopyWait, "cp.async.wait_group", "", "imm")
PTX_FORM(AsyncCopyWait, "cp.async.wait_all", "", "")

PTX_SECTION("Cache hints")
PTX_FORM(CacheHint, "prefetch", "[global|local] L1|L2", "addr")
PTX_FORM(CacheHint, "prefetch", "[global] L2::evict_last|L2::evict_normal", "addr")
PTX_FORM(CacheHint, "prefetchu", "L1", "addr")
PTX_FORM(CacheHint, "applypriority", "[global] L2::evict_normal", "addr, imm(128)")
PTX_FORM(CacheHint, "discard", "[global] L2", "addr, imm(128)")
PTX_SET("policy_priority", "L2::evict_last|L2::evict_normal|L2::evict_first|L2::evict_unchanged")
PTX_FORM(CreatePolicy, "createpolicy", "range [global] $policy_priority [L2::evict_first|L2::evict_unchanged] b64", "=T0, addr, u32, u32")
PTX_FORM(CreatePolicy, "createpolicy", "fractional $policy_priority [L2::evict_first|L2::evict_unchanged] b64", "=T0, f32?")
PTX_FORM(CreatePolicy, "createpolicy", "cvt L2 b64", "=T0, T0")
