#include <algorithm>
#include <atomic>
#include <string>
#include <string_view>
#include <type_traits>

#include "tests/gpu/isa/address.h"
#include "tests/gpu/isa/isa.h"
#include "tests/gpu/isa/numbers.h"
#include "tests/gpu/machine/fault.h"

namespace ptxd::test_gpu {
namespace {

struct AtomicOp {
  enum Kind {
    kOneSource,
    kTwoSources,
    kSwappedSources,  // LDS before RDNA 3 takes the value to compare with first.
    kAddsFloats,
  };

  u64 (*update)(u64 old, u64 data, u64 second);
  u32 bytes;
  Kind kind;
};

template <typename T, typename Function>
AtomicOp Make(Function, AtomicOp::Kind kind = AtomicOp::kOneSource) {
  const auto update = [](u64 old, u64 data, u64 second) {
    if constexpr (std::is_invocable_v<Function, T, T>) {
      return ToBits<T>(Function()(FromBits<T>(old), FromBits<T>(data)));
    } else {
      return ToBits<T>(Function()(FromBits<T>(old), FromBits<T>(data), FromBits<T>(second)));
    }
  };
  return {update, sizeof(T), kind};
}

// Other streams and the host may be at the same word.
template <typename Word, typename Update>
u64 Apply(Wave& wave, u8* place, const Update& update) {
  const std::atomic_ref<Word> word(*reinterpret_cast<Word*>(place));
  Word old = word.load();
  Word updated = 0;
  do updated = update(old);
  while (!word.compare_exchange_weak(old, updated));
  wave.grid->NoteChange(place, old, updated);
  return old;
}

// LDS follows the MODE register. Memory has f32 denormals everywhere but on gfx90a.
bool FlushesFloats(const Wave& wave, const u8* place) {
  const Block& block = *wave.block;
  if (AddressOf(place) - AddressOf(block.lds.data()) < block.lds_size) {
    return Field(wave.mode, 4, 2) == 0;
  }
  return wave.grid->target.name == "gfx90a";
}

u64 Flush(u64 bits) { return ToBits(Flushed(FromBits<float>(bits))); }

// PCIe has only these three. CDNA 3 and RDNA 4 do the others in their own cache, but not for the
// scope of the system.
bool ReachesHostMemory(const Target& target, Syntax& syntax) {
  const std::string name = syntax.mnemonic().substr(syntax.mnemonic().rfind("atomic_") + 7);
  if (name.find("swap") != name.npos || (name.starts_with("add") && !name.starts_with("add_f"))) {
    return true;
  }
  const bool has_cache = target.major >= 12 || (target.is_cdna() && target.minor >= 4);
  return has_cache && !syntax.Flag("sc1") && syntax.Text("scope") != "SCOPE_SYS";
}

bool IsHostMemory(Wave& wave, const u8* place, u32 bytes) {
  if (AddressOf(place) - AddressOf(wave.block->lds.data()) < wave.block->lds.size() ||
      AddressOf(place) - AddressOf(wave.scratch.data()) < wave.scratch.size()) {
    return false;
  }
  wave.grid->memory.Check(AddressOf(place), bytes, Access::kAtomic);
  return wave.grid->memory.last().host_visible();
}

Action BindAtomic(const Target& target, const AtomicOp& op, Syntax& syntax) {
  const bool in_lds = syntax.mnemonic().starts_with("ds_");
  const bool reaches_host = in_lds || ReachesHostMemory(target, syntax);
  const bool two_sources = op.kind == AtomicOp::kTwoSources || op.kind == AtomicOp::kSwappedSources;
  const int without_result = 2 + (in_lds ? two_sources : syntax.mnemonic().starts_with("global_"));
  const int first = syntax.size() > without_result;
  const int result = first ? syntax.VectorRegister(0) : -1;
  const Address address(syntax, first);
  int data = syntax.VectorRegister(first + 1);
  int second = !two_sources ? data
               : in_lds     ? syntax.VectorRegister(first + 2)
                            : data + op.bytes / 4;
  if (op.kind == AtomicOp::kSwappedSources) std::swap(data, second);

  return [=](Wave& wave) {
    Address::Places places;
    address.Resolve(wave, op.bytes, Access::kAtomic, places);
    ForEachLane(wave.exec(), [&](int lane) {
      u8* place = places[lane];
      if (AddressOf(place) % op.bytes != 0) throw Fault(Fault::kAddress, "an atomic is misaligned");
      const auto read = [&](int reg) {
        return op.bytes == 8 ? wave.VectorPair(reg, lane) : wave.v(reg)[lane];
      };
      const bool flush = op.kind == AtomicOp::kAddsFloats && FlushesFloats(wave, place);
      const bool is_dropped = !reaches_host && IsHostMemory(wave, place, op.bytes);
      const auto update = [&](u64 old) {
        if (is_dropped) return old;
        if (flush) return Flush(op.update(Flush(old), Flush(read(data)), 0));
        return op.update(old, read(data), read(second));
      };
      const u64 old =
          op.bytes == 8 ? Apply<u64>(wave, place, update) : Apply<u32>(wave, place, update);
      for (u32 i = 0; result >= 0 && i < op.bytes / 4; ++i)
        wave.v(result + i)[lane] = old >> 32 * i;
    });
  };
}

void AddNames(Isa& isa, const std::string& names, const AtomicOp& op) {
  isa.Add(names,
          [op, &target = isa.target()](Syntax& syntax) { return BindAtomic(target, op, syntax); });
}

void AddLds(Isa& isa, const std::string& stem, const std::string& type, const AtomicOp& op) {
  AddNames(isa, "ds_" + stem + "_" + type + " ds_" + stem + "_rtn_" + type, op);
}

void AddMemory(Isa& isa, const std::string& name, const AtomicOp& op) {
  AddNames(isa, "global_atomic_" + name + " flat_atomic_" + name, op);
}

// `old_stem` is how memory instructions were named before RDNA 3.
void Add(Isa& isa, const std::string& stem, const std::string& type, const AtomicOp& op,
         const std::string& old_stem = "") {
  AddLds(isa, stem, type, op);
  AddMemory(isa, stem + "_" + type, op);
  if (!old_stem.empty()) AddMemory(isa, old_stem + (op.bytes == 8 ? "_x2" : ""), op);
}

template <typename T>
void AddIntegers(Isa& isa, const std::string& bits) {
  using S = std::make_signed_t<T>;
  const std::string b = "b" + bits;
  const std::string u = "u" + bits;
  const std::string i = "i" + bits;
  Add(isa, "add", u, Make<T>([](T old, T x) { return old + x; }), "add");
  Add(isa, "sub", u, Make<T>([](T old, T x) { return old - x; }), "sub");
  Add(isa, "rsub", u, Make<T>([](T old, T x) { return x - old; }));
  Add(isa, "inc", u, Make<T>([](T old, T x) { return old >= x ? 0 : old + 1; }), "inc");
  Add(isa, "dec", u, Make<T>([](T old, T x) { return old == 0 || old > x ? x : old - 1; }), "dec");
  Add(isa, "min", u, Make<T>([](T old, T x) { return std::min(old, x); }), "umin");
  Add(isa, "max", u, Make<T>([](T old, T x) { return std::max(old, x); }), "umax");
  Add(isa, "min", i, Make<S>([](S old, S x) { return std::min(old, x); }), "smin");
  Add(isa, "max", i, Make<S>([](S old, S x) { return std::max(old, x); }), "smax");
  Add(isa, "and", b, Make<T>([](T old, T x) { return old & x; }), "and");
  Add(isa, "or", b, Make<T>([](T old, T x) { return old | x; }), "or");
  Add(isa, "xor", b, Make<T>([](T old, T x) { return old ^ x; }), "xor");
  Add(isa, "cond_sub", u, Make<T>([](T old, T x) { return old >= x ? old - x : old; }));
  const AtomicOp clamped = Make<T>([](T old, T x) { return old >= x ? old - x : 0; });
  Add(isa, "sub_clamp", u, clamped);
  Add(isa, "csub", u, clamped, "csub");
  AddLds(isa, "mskor", b,
         Make<T>([](T old, T mask, T x) { return (old & ~mask) | x; }, AtomicOp::kTwoSources));

  const AtomicOp exchange = Make<T>([](T, T x) { return x; });
  Add(isa, "swap", b, exchange, "swap");
  AddLds(isa, "wrxchg", b, exchange);
  AddLds(isa, "storexchg", b, exchange);
  AtomicOp compare = Make<T>([](T old, T x, T expected) { return old == expected ? x : old; },
                             AtomicOp::kTwoSources);
  Add(isa, "cmpswap", b, compare, "cmpswap");
  AddLds(isa, "cmpstore", b, compare);
  compare.kind = AtomicOp::kSwappedSources;
  AddLds(isa, "cmpst", b, compare);
}

template <typename T>
void AddFloats(Isa& isa, const std::string& type) {
  Add(isa, "add", type,
      Make<T>([](T old, T x) { return old + x; },
              sizeof(T) == 4 ? AtomicOp::kAddsFloats : AtomicOp::kOneSource));
  const AtomicOp min = Make<T>([](T old, T x) { return Pick(old, x, false); });
  const AtomicOp max = Make<T>([](T old, T x) { return Pick(old, x, true); });
  Add(isa, "min", type, min, "fmin");
  Add(isa, "max", type, max, "fmax");
  Add(isa, "min_num", type, min);
  Add(isa, "max_num", type, max);
}

template <const SmallFormat& kFormat>
AtomicOp PackedAdd() {
  return Make<u32>([](u32 old, u32 x) {
    const auto sum = [&](int at) {
      return kFormat.Narrow(kFormat.Widen(Field(old, at, 16)) + kFormat.Widen(Field(x, at, 16)));
    };
    return sum(0) | sum(16) << 16;
  });
}

}  // namespace

void AddAtomic(Isa& isa) {
  AddIntegers<u32>(isa, "32");
  AddIntegers<u64>(isa, "64");
  AddFloats<float>(isa, "f32");
  AddFloats<double>(isa, "f64");
  Add(isa, "pk_add", "f16", PackedAdd<kHalf>());
  Add(isa, "pk_add", "bf16", PackedAdd<kBfloat>());
}

}  // namespace ptxd::test_gpu
