PTX_SECTION("Atomics")
PTX_SET("atom_order", "relaxed|acquire|release|acq_rel")
PTX_SET("half_types", "f16|f16x2|bf16|bf16x2")

// An operation that both atom and red have, in shared memory and in global memory.
#define PTX_GLOBAL_ATOMIC(modifiers)                                                                                      \
  PTX_FORM(Atomic, "atom", "[$atom_order] [$access_scope] [global] [L2::cache_hint] " modifiers, "=T0*V, addr, T0*V, policy", "polls updates") \
  PTX_FORM(Reduction, "red", "[relaxed|release] [$access_scope] [global] [L2::cache_hint] " modifiers, "addr, T0*V, policy", "updates")
#define PTX_ATOMIC(modifiers)                                                                        \
  PTX_GLOBAL_ATOMIC(modifiers)                                                                       \
  PTX_FORM(Atomic, "atom", "[$atom_order] [$access_scope] $shared_space " modifiers, "=T0, addr, T0", "polls updates") \
  PTX_FORM(Reduction, "red", "[relaxed|release] [$access_scope] $shared_space " modifiers, "addr, T0", "updates")

PTX_ATOMIC("and|or|xor b32|b64")
PTX_ATOMIC("add u32|s32|u64|f32|f64")
PTX_ATOMIC("inc|dec u32")
PTX_ATOMIC("min|max u32|s32|u64|s64")
PTX_ATOMIC("add noftz $half_types")
PTX_GLOBAL_ATOMIC("add v2|v4 f32")
PTX_GLOBAL_ATOMIC("add|min|max noftz v2|v4 $half_types")
PTX_GLOBAL_ATOMIC("add|min|max noftz v8 f16|bf16")

#undef PTX_ATOMIC
#undef PTX_GLOBAL_ATOMIC

PTX_FORM(Reduction, "red.async", "release gpu|sys [global] add u32|s32|u64|s64", "addr, T0")
PTX_FORM(Reduction, "red.async", "mmio release sys [global] add u32|s32|u64|s64", "addr, T0")
PTX_FORM(Atomic, "atom", "[$atom_order] [$access_scope] [global] [L2::cache_hint] exch b32|b64", "=T0, addr, T0, policy", "polls updates")
PTX_FORM(Atomic, "atom", "[$atom_order] [$access_scope] $shared_space exch b32|b64", "=T0, addr, T0", "polls updates")
PTX_FORM(CompareAndSwap, "atom", "[$atom_order] [$access_scope] [global|$shared_space] cas b16|b32|b64", "=T0, addr, T0, T0", "polls updates")
PTX_FORM(WideAtomic, "atom", "[$atom_order] [cta|cluster|gpu] [global] [L2::cache_hint] exch b128", "=T0, addr, T0, policy", "polls updates")
PTX_FORM(WideAtomic, "atom", "[$atom_order] [cta|cluster|gpu] $shared_space exch b128", "=T0, addr, T0", "polls updates")
PTX_FORM(WideAtomic, "atom", "[$atom_order] [cta|cluster|gpu] [global|$shared_space] cas b128", "=T0, addr, T0, T0", "polls updates")
PTX_REFUSED("atom", "b128", "128-bit atomics across the system", "They take a lock on the GPU, which the host cannot see. Use the scope of the device.")

PTX_SECTION("Fences")
PTX_FORM(Fence, "membar", "cta|gl|sys", "", "pauses")
PTX_FORM(Fence, "fence", "[sc|acq_rel|acquire|release] $access_scope", "", "pauses")
PTX_FORM(Fence, "fence", "mbarrier_init release cluster", "", "pauses")
PTX_FORM(Fence, "fence", "acquire sync_restrict::shared::cluster cluster", "", "pauses")
PTX_FORM(Fence, "fence", "release sync_restrict::shared::cta cluster", "", "pauses")
PTX_FORM(AliasFence, "fence.proxy", "alias", "", "pauses")
PTX_FORM(AliasFence, "membar.proxy", "alias", "", "pauses")
PTX_FORM(AsyncProxyFence, "fence.proxy", "async [global|shared::cta|shared::cluster]", "")
PTX_FORM(Fence, "fence.proxy", "async::generic acquire sync_restrict::shared::cluster cluster", "", "pauses")
PTX_FORM(Fence, "fence.proxy", "async::generic release sync_restrict::shared::cta cluster", "", "pauses")
