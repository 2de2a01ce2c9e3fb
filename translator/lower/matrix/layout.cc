#include "translator/lower/matrix/layout.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>

#include <algorithm>
#include <utility>

#include "translator/lower/warp/primitives.h"
#include "translator/passes/assembly.h"

namespace ptxd::lower::matrix {
namespace {

using llvm::Value;

// What each bit of a word's position adds to some number.
using Scale = std::array<int32_t, kCopy + 1>;

constexpr size_t kWarpBit = 5;

// In an 8x8 matrix in memory: the row, and the byte in it. A transposed word has its halves in two
// rows, so each of two lanes loads from one of them, and they trade halves.
constexpr Scale kRow = {0, 0, 1, 2, 4, 0, 0, 32};
constexpr Scale kByte = {4, 8};
constexpr Scale kTransposedRow = {2, 4, 1, 0, 0, 0, 0, 32};
constexpr Scale kTransposedByte = {0, 0, 0, 4, 8};

size_t IndexOf(const Bits& bits, Bit bit) { return llvm::find(bits, bit) - bits.begin(); }

// The scale of the number that has these bits.
Scale ScaleOf(const Bits& bits) {
  Scale scale{};
  for (size_t i = 0; i < bits.size(); ++i) scale[bits[i]] = 1 << i;
  return scale;
}

int32_t OfRegister(const Scale& scale, const Layout& layout, size_t index) {
  int32_t sum = 0;
  for (size_t i = 0; i < layout.registers.size(); ++i) {
    if ((index >> i & 1) != 0) sum += scale[layout.registers[i]];
  }
  return sum;
}

std::array<int32_t, 6> OfLane(const Scale& scale, const Layout& layout) {
  std::array<int32_t, 6> weights{};
  for (size_t i = 0; i < layout.lane.size(); ++i) weights[i] = scale[layout.lane[i]];
  return weights;
}

}  // namespace

Layout Layout::Without(Bit bit) const {
  Layout layout = *this;
  std::ranges::replace(layout.lane, bit, kCopy);
  llvm::erase(layout.registers, bit);
  return layout;
}

Value* Mover::Weigh(const Weights& weights) {
  Value*& sum = sums_[weights];
  if (sum != nullptr) return sum;
  const llvm::IRBuilderBase::InsertPointGuard guard(e_);
  e_.SetInsertPoint(e_.GetInsertBlock()->getParent()->getEntryBlock().getTerminator());
  Value* lane = LaneInWave(e_);
  sum = e_.getInt32(0);
  for (size_t first = 0, end = 1; first < weights.size(); first = end++) {
    if (weights[first] == 0) continue;
    while (end < weights.size() && weights[end] == int64_t{2} * weights[end - 1]) ++end;
    Value* field = e_.CreateAnd(e_.CreateLShr(lane, first), (1 << (end - first)) - 1);
    sum = e_.CreateAdd(e_.CreateMul(field, e_.getInt32(weights[first])), sum);
  }
  return sum;
}

Value* Mover::HasLaneBit(size_t bit) {
  Weights weights{};
  weights[bit] = 1 << bit;
  return e_.CreateIsNotNull(Weigh(weights));
}

Value* Mover::Fetch(Value* word, Weights lane, int32_t first_lane) {
  if (!e_.unit().has_upper_half()) lane[kWarpBit] = 0;
  for (int32_t& weight : lane) weight *= 4;
  Value* address = Weigh(lane);
  if (first_lane != 0) {
    // The sum must stay here to become the instruction's offset. Hoisted, each takes a register.
    auto* pinned = llvm::cast<llvm::CallInst>(passes::Hide(e_, address));
    pinned->setConvergent();
    address = e_.CreateAdd(pinned, e_.getInt32(4 * first_lane));
  }
  return e_.CreateIntrinsic(llvm::Intrinsic::amdgcn_ds_bpermute, {}, {address, word});
}

void Mover::Exchange(Values& words, size_t register_bit, size_t lane_bit) {
  Value* is_upper = HasLaneBit(lane_bit);
  for (size_t low = 0; low < words.size(); ++low) {
    const size_t high = low | size_t{1} << register_bit;
    if (high == low) continue;
    if (lane_bit == kWarpBit && e_.target().has_half_swap) {
      Value* both = e_.CreateIntrinsic(llvm::Intrinsic::amdgcn_permlane32_swap, {},
                                       {words[low], words[high], e_.getFalse(), e_.getFalse()});
      words[low] = e_.CreateExtractValue(both, 0);
      words[high] = e_.CreateExtractValue(both, 1);
      continue;
    }
    if (lane_bit == kWarpBit) {
      Value* others = e_.CreateIntrinsic(llvm::Intrinsic::amdgcn_ds_bpermute, {},
                                         {e_.CreateXor(Weigh({4, 8, 16, 32, 64, 128}), 128),
                                          e_.CreateSelect(is_upper, words[low], words[high])});
      words[low] = e_.CreateSelect(is_upper, others, words[low]);
      words[high] = e_.CreateSelect(is_upper, words[high], others);
      continue;
    }
    if (lane_bit == 2 || lane_bit == 3) {
      // A shift within the row of 16 lanes, which writes only the named groups of 4.
      const auto shift = [&](unsigned direction, unsigned groups, Value* kept, Value* moved) {
        return e_.CreateIntrinsic(llvm::Intrinsic::amdgcn_update_dpp, {e_.getInt32Ty()},
                                  {kept, moved, e_.getInt32(direction + (1 << lane_bit)),
                                   e_.getInt32(15), e_.getInt32(groups), e_.getFalse()});
      };
      const unsigned upper = lane_bit == 2 ? 0b1010 : 0b1100;
      Value* new_low = shift(kRowShiftRight, upper, words[low], words[high]);
      words[high] = shift(kRowShiftLeft, upper ^ 15, words[high], words[low]);
      words[low] = new_low;
      continue;
    }
    Value* others_low = ReadLaneXor(e_, words[low], 1 << lane_bit);
    Value* others_high = ReadLaneXor(e_, words[high], 1 << lane_bit);
    words[low] = e_.CreateSelect(is_upper, others_high, words[low]);
    words[high] = e_.CreateSelect(is_upper, words[high], others_low);
  }
}

// A lane offers one register to all its readers. So a register's bit that the readers' lanes are to
// choose first trades places with a lane's bit.
Values Mover::Rearrange(Values words, Layout from, const Layout& to) {
  if (llvm::all_equal(words) && llvm::isa<llvm::Constant>(words[0])) {
    return Values(to.size(), words[0]);
  }
  const auto ends_in_register = [&](Bit bit) { return llvm::is_contained(to.registers, bit); };
  for (size_t i = 0; i < from.registers.size(); ++i) {
    if (ends_in_register(from.registers[i])) continue;
    if (llvm::all_of(llvm::seq(words.size()),
                     [&](size_t j) { return words[j] == words[j ^ size_t{1} << i]; })) {
      from.registers[i] = kCopy;
      continue;
    }
    // Bits 2 and 3 are the cheapest to trade.
    Bit* other = std::find_if(&from.lane[2], &from.lane[4], ends_in_register);
    if (other == &from.lane[4]) other = llvm::find_if(from.lane, ends_in_register);
    Exchange(words, i, other - from.lane.begin());
    std::swap(from.registers[i], *other);
  }
  const Scale lane = ScaleOf(from.lane);
  const Scale source = ScaleOf(from.registers);
  Values moved;
  for (size_t i = 0; i < to.size(); ++i) {
    Value* word = words[OfRegister(source, to, i)];
    moved.push_back(from.lane == to.lane ? word
                                         : Fetch(word, OfLane(lane, to), OfRegister(lane, to, i)));
  }
  return moved;
}

// The lane without the bit gets both low halves, and the other both high ones.
Value* Mover::TransposePairs(Value* word, size_t lane_bit) {
  Value* selector =
      e_.CreateSelect(HasLaneBit(lane_bit), e_.getInt32(0x03020706), e_.getInt32(0x05040100));
  return e_.CreateIntrinsic(llvm::Intrinsic::amdgcn_perm, {},
                            {ReadLaneXor(e_, word, 1 << lane_bit), word, selector});
}

Value* Mover::Transpose(Value* word) {
  return TransposePairs(Fetch(word, {8, 16, 4, 1, 2, 32}, 0), kLine0);
}

// Tiles that lie at even steps from one address need one move of it. Others need one each.
std::pair<Value*, int32_t> Mover::Locate(llvm::ArrayRef<SharedTile> tiles, Affine tile, Affine row,
                                         Affine byte) {
  const SharedTile& first = tiles[tile.first];
  const auto row_of = [](const SharedTile& of) { return 8 * static_cast<int32_t>(of.index); };
  Affine even_row = row;
  Affine even_byte = byte;
  llvm::SmallVector<int32_t, 4> indices = {tile.first};
  for (size_t bit = 0; bit < tile.weights.size(); ++bit) {
    const int32_t step = tile.weights[bit];
    if (step == 0) continue;
    const int32_t rows = row_of(tiles[tile.first + step]) - row_of(first);
    const int32_t bytes = tiles[tile.first + step].offset - first.offset;
    const bool is_even = llvm::all_of(indices, [&](int32_t i) {
      return tiles[i + step].address == first.address && tiles[i + step].common == first.common &&
             row_of(tiles[i + step]) == row_of(tiles[i]) + rows &&
             tiles[i + step].offset == tiles[i].offset + bytes;
    });
    if (!is_even) {
      tile.weights[bit] = 0;
      const auto [low, low_offset] = Locate(tiles, tile, row, byte);
      const auto [high, high_offset] = Locate(tiles, {tile.weights, tile.first + step}, row, byte);
      return {e_.CreateSelect(HasLaneBit(bit),
                              e_.CreateAdd(high, e_.getInt32(high_offset - low_offset)), low),
              low_offset};
    }
    for (const size_t i : llvm::seq(indices.size())) indices.push_back(indices[i] + step);
    even_row.weights[bit] += rows;
    even_byte.weights[bit] += bytes;
  }
  const llvm::IRBuilderBase::InsertPoint use = e_.saveIP();
  if (hoist_) e_.SetInsertPoint(hoist_(first.address));
  Value* address = Fetch(first.address, even_row.weights, row.first + row_of(first));
  if (even_byte.weights != Weights{}) address = e_.CreateAdd(address, Weigh(even_byte.weights));
  e_.restoreIP(use);
  if (first.common != nullptr) address = e_.CreateAdd(address, first.common);
  return {address, first.offset + byte.first};
}

Value* Mover::Pointer(std::pair<Value*, int32_t> place) {
  return e_.CreatePtrAdd(e_.CreateIntToPtr(place.first, e_.getPtrTy(kLdsSpace)),
                         e_.getInt32(place.second));
}

Values Mover::Load(llvm::ArrayRef<SharedTile> tiles, bool transposed, const Layout& from,
                   const Layout& to) {
  const Scale& row = transposed ? kTransposedRow : kRow;
  const Scale& byte = transposed ? kTransposedByte : kByte;
  const Scale source = ScaleOf(from.registers);
  unsigned run = 1;
  while (run < to.size() && OfRegister(byte, to, run) == static_cast<int32_t>(4 * run)) run *= 2;

  Values words;
  for (size_t i = 0; i < to.size(); i += run) {
    const auto affine = [&](const Scale& scale) {
      return Affine{OfLane(scale, to), OfRegister(scale, to, i)};
    };
    Value* pointer = Pointer(Locate(tiles, affine(source), affine(row), affine(byte)));
    Value* loaded = e_.CreateAlignedLoad(llvm::FixedVectorType::get(e_.getInt32Ty(), run), pointer,
                                         llvm::Align(uint64_t{4} * run));
    for (unsigned j = 0; j < run; ++j) {
      Value* word = e_.CreateExtractElement(loaded, j);
      words.push_back(transposed ? TransposePairs(word, IndexOf(to.lane, kLine0)) : word);
    }
  }
  return words;
}

Values Mover::Gather(const SharedTile& first, llvm::ArrayRef<int32_t> steps, const Layout& from,
                     const Layout& to) {
  const Scale lane = ScaleOf(from.lane);
  Scale byte{};
  for (const auto [bit, step] : llvm::zip(from.registers, steps)) byte[bit] = step;
  std::map<int32_t, Value*> addresses;
  Values words;
  for (size_t i = 0; i < to.size(); ++i) {
    Value*& address = addresses[OfRegister(lane, to, i)];
    if (address == nullptr) {
      const llvm::IRBuilderBase::InsertPoint use = e_.saveIP();
      if (hoist_) e_.SetInsertPoint(hoist_(first.address));
      address = e_.CreateAdd(Fetch(first.address, OfLane(lane, to), OfRegister(lane, to, i)),
                             Weigh(OfLane(byte, to)));
      e_.restoreIP(use);
      address = e_.CreateAdd(address, first.common);
    }
    words.push_back(
        e_.CreateLoad(e_.getInt32Ty(), Pointer({address, first.offset + OfRegister(byte, to, i)})));
  }
  return words;
}

void Mover::Store(const SharedTile& tile, Value* word) {
  const Layout layout = Layout::Ptx({});
  e_.CreateAlignedStore(word,
                        Pointer(Locate(tile, {}, {OfLane(kRow, layout)}, {OfLane(kByte, layout)})),
                        llvm::Align(4));
}

}  // namespace ptxd::lower::matrix
