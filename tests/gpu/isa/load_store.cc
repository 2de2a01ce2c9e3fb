#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string>
#include <string_view>

#include "tests/gpu/isa/address.h"
#include "tests/gpu/isa/isa.h"
#include "tests/gpu/machine/fault.h"

namespace ptxd::test_gpu {
namespace {

// What moves between a register and memory.
struct Transfer {
  enum Part { kWhole, kLowHalf, kHighHalf };

  u32 bytes;
  bool is_signed = false;
  Part part = kWhole;
};

// The ends of the mnemonics: before and after RDNA 3, then the same for LDS.
struct Spelling {
  std::string_view memory;
  std::string_view lds;
  Transfer transfer;
};

constexpr Spelling kLoads[] = {
    {"%ubyte %u8", "%u8", {1}},
    {"%sbyte %i8", "%i8", {1, true}},
    {"%ushort %u16", "%u16", {2}},
    {"%sshort %i16", "%i16", {2, true}},
    {"%dword %b32", "%b32", {4}},
    {"%dwordx2 %b64", "%b64", {8}},
    {"%dwordx3 %b96", "%b96", {12}},
    {"%dwordx4 %b128", "%b128", {16}},
    {"%ubyte_d16 %d16_u8", "%u8_d16", {1, false, Transfer::kLowHalf}},
    {"%sbyte_d16 %d16_i8", "%i8_d16", {1, true, Transfer::kLowHalf}},
    {"%short_d16 %d16_b16", "%u16_d16", {2, false, Transfer::kLowHalf}},
    {"%ubyte_d16_hi %d16_hi_u8", "%u8_d16_hi", {1, false, Transfer::kHighHalf}},
    {"%sbyte_d16_hi %d16_hi_i8", "%i8_d16_hi", {1, true, Transfer::kHighHalf}},
    {"%short_d16_hi %d16_hi_b16", "%u16_d16_hi", {2, false, Transfer::kHighHalf}},
};

constexpr Spelling kStores[] = {
    {"%byte %b8", "%b8", {1}},
    {"%short %b16", "%b16", {2}},
    {"%dword %b32", "%b32", {4}},
    {"%dwordx2 %b64", "%b64", {8}},
    {"%dwordx3 %b96", "%b96", {12}},
    {"%dwordx4 %b128", "%b128", {16}},
    {"%byte_d16_hi %d16_hi_b8", "%b8_d16_hi", {1, false, Transfer::kHighHalf}},
    {"%short_d16_hi %d16_hi_b16", "%b16_d16_hi", {2, false, Transfer::kHighHalf}},
};

template <typename T>
T Read(const u8* place) {
  T value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

template <typename T>
void Write(Wave& wave, u8* place, T value) {
  wave.grid->NoteChange(place, Read<T>(place), value);
  std::memcpy(place, &value, sizeof value);
}

void Load(Wave& wave, const Transfer& transfer, const Address::Places& places, int reg) {
  for (u32 at = 0; at + 4 <= transfer.bytes; at += 4) {
    u32* out = wave.v(reg + at / 4);
    const auto load = [&](int lane) { out[lane] = Read<u32>(places[lane] + at); };
    if (const u64 exec = wave.exec(); (exec & (exec + 1)) == 0) {
      for (int lane = 0, lanes = std::bit_width(exec); lane < lanes; ++lane) load(lane);
    } else {
      ForEachLane(exec, load);
    }
  }
  if (transfer.bytes >= 4) return;
  // With error-correcting memory a load writes the whole register.
  const u32 kept = wave.grid->target.is_cdna() ? 0 : 0xffff;
  u32* out = wave.v(reg);
  ForEachLane(wave.exec(), [&](int lane) {
    u32 value = transfer.bytes == 1 ? *places[lane] : Read<u16>(places[lane]);
    if (transfer.is_signed) value = SignExtend(value, 8 * transfer.bytes);
    if (transfer.part == Transfer::kLowHalf) value = (value & 0xffff) | (out[lane] & kept << 16);
    if (transfer.part == Transfer::kHighHalf) value = value << 16 | (out[lane] & kept);
    out[lane] = value;
  });
}

void Store(Wave& wave, const Transfer& transfer, const Address& address, int reg) {
  Address::Places places;
  address.Resolve(wave, transfer.bytes, Access::kWrite, places);
  const u32* in = wave.v(reg);
  const int shift = transfer.part == Transfer::kHighHalf ? 16 : 0;
  ForEachLane(wave.exec(), [&](int lane) {
    if (transfer.bytes == 1) Write<u8>(wave, places[lane], in[lane] >> shift);
    if (transfer.bytes == 2) Write<u16>(wave, places[lane], in[lane] >> shift);
    for (u32 word = 0; word < transfer.bytes / 4; ++word) {
      Write(wave, places[lane] + 4 * word, in[word * wave.size + lane]);
    }
  });
}

std::string AllNames(const Spelling& spelling, const std::string& verb, std::string_view old_verb) {
  std::string names = Spell(spelling.lds, "ds_" + verb + "_") + " " +
                      Spell(spelling.lds, "ds_" + std::string(old_verb) + "_");
  for (const char* space : {"global_", "flat_", "scratch_", "buffer_"}) {
    names += " " + Spell(spelling.memory, space + verb + "_");
  }
  return names;
}

void AddSingles(Isa& isa) {
  for (const Spelling& load : kLoads) {
    isa.Add(AllNames(load, "load", "read"), [transfer = load.transfer](Syntax& syntax) -> Action {
      return [=, reg = syntax.VectorRegister(0), address = Address(syntax, 1)](Wave& wave) {
        Address::Places places;
        address.Resolve(wave, transfer.bytes, Access::kRead, places);
        Load(wave, transfer, places, reg);
      };
    });
  }
  for (const Spelling& store : kStores) {
    isa.Add(AllNames(store, "store", "write"),
            [transfer = store.transfer](Syntax& syntax) -> Action {
              const int data = syntax.mnemonic().starts_with("buffer_") ? 0 : 1;
              return [=, reg = syntax.VectorRegister(data), address = Address(syntax, 1 - data)](
                         Wave& wave) { Store(wave, transfer, address, reg); };
            });
  }
}

std::array<Address, 2> TwoAddresses(Syntax& syntax, int operand, u32 bytes) {
  const bool strided = syntax.mnemonic().find("64_b") != std::string::npos;
  const i64 unit = strided ? 64 * bytes : bytes;
  const Address base(syntax, operand);
  return {base.Plus(unit * syntax.Number("offset0").value_or(0)),
          base.Plus(unit * syntax.Number("offset1").value_or(0))};
}

void AddLdsPairs(Isa& isa, std::string_view type, u32 bytes) {
  isa.Add(Spell("ds_read2_% ds_read2st64_% ds_load_2addr_% ds_load_2addr_stride64_%", type),
          [=](Syntax& syntax) -> Action {
            return [=, reg = syntax.VectorRegister(0),
                    addresses = TwoAddresses(syntax, 1, bytes)](Wave& wave) {
              Address::Places places[2];
              for (int i = 0; i < 2; ++i)
                addresses[i].Resolve(wave, bytes, Access::kRead, places[i]);
              for (int i = 0; i < 2; ++i) Load(wave, {bytes}, places[i], reg + i * bytes / 4);
            };
          });
  isa.Add(Spell("ds_write2_% ds_write2st64_% ds_store_2addr_% ds_store_2addr_stride64_%", type),
          [=](Syntax& syntax) -> Action {
            const std::array<int, 2> regs = {syntax.VectorRegister(1), syntax.VectorRegister(2)};
            return [=, addresses = TwoAddresses(syntax, 0, bytes)](Wave& wave) {
              for (int i = 0; i < 2; ++i) Store(wave, {bytes}, addresses[i], regs[i]);
            };
          });
}

void LoadScalars(Wave& wave, const Transfer& transfer, u64 address, int reg) {
  // The hardware would silently drop the low bits.
  if (address % std::min(transfer.bytes, 4U) != 0) {
    throw Fault(Fault::kAddress, "a scalar load at " + Hex(address) + " is misaligned");
  }
  // LLVM rounds a load up to a power of two if it is aligned so, and three words to four if it is
  // aligned to two.
  MemoryView& memory = wave.grid->memory;
  const u32 alignment = transfer.bytes == 16 ? 8 : std::bit_ceil(transfer.bytes);
  const u32 checked = address % alignment == 0 ? transfer.bytes / 2 + 1 : transfer.bytes;
  memory.Check(address, checked, Access::kRead);
  std::array<u8, 64> bytes;
  for (u32 at = 0; at < transfer.bytes;) {
    const u64 offset = (address + at) % Grid::kLineBytes;
    const u64 start = address + at - offset;
    const auto [line, is_new] = wave.grid->scalar_cache.try_emplace(start);
    if (is_new) std::memcpy(line->second.data(), PointerTo(start), Grid::kLineBytes);
    const u32 count = std::min<u64>(transfer.bytes - at, Grid::kLineBytes - offset);
    std::memcpy(&bytes[at], &line->second[offset], count);
    at += count;
  }
  const u8* place = bytes.data();
  if (transfer.bytes >= 4) {
    std::memcpy(&wave.s[reg], place, transfer.bytes);
  } else {
    const u32 value = transfer.bytes == 1 ? *place : Read<u16>(place);
    wave.s[reg] = transfer.is_signed ? SignExtend(value, 8 * transfer.bytes) : value;
  }
}

void AddScalarLoad(Isa& isa, std::string_view pattern, const Transfer& transfer) {
  isa.Add(Spell(pattern, "s_load_"), [transfer](Syntax& syntax) -> Action {
    syntax.IgnoreCachePolicy();
    const int reg = syntax.ScalarResult(0);
    if (reg + transfer.bytes / 4 > kScc) Syntax::Refuse("invalid operand");
    const bool by_register = syntax[2].is_register();
    const i64 offset = by_register ? syntax.Number("offset").value_or(0)
                                   : syntax[2].integer + syntax.Number("offset").value_or(0);
    const Uniform index = by_register ? Uniform(syntax[2], Format::kB32) : Uniform();
    return [=, base = Uniform(syntax[1], Format::kB64)](Wave& wave) {
      LoadScalars(wave, transfer, base.Read(wave) + index.Read(wave) + offset, reg);
    };
  });
}

}  // namespace

void AddLoadStore(Isa& isa) {
  AddSingles(isa);
  AddLdsPairs(isa, "b32", 4);
  AddLdsPairs(isa, "b64", 8);
  for (const Spelling& load : kLoads) {
    if (load.transfer.part == Transfer::kWhole) AddScalarLoad(isa, load.memory, load.transfer);
  }
  AddScalarLoad(isa, "%dwordx8 %b256", {32});
  AddScalarLoad(isa, "%dwordx16 %b512", {64});
}

}  // namespace ptxd::test_gpu
