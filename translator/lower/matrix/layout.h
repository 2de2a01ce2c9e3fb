// Where the 32-bit words of a matrix lie in a warp, and how to move them.
//
// A matrix is made of tiles of 8 lines, with 4 words in each line. A line is a row of A, C or D, or
// a column of B. PTX gives word t of line g to lane 4g + t. Every other layout here only deals the
// bits of a word's position out anew, to the lane's number and the register's.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <utility>

#include "translator/lower/emitter.h"

namespace ptxd::lower::matrix {

enum Bit : uint8_t {
  kWord0,
  kWord1,
  kLine0,
  kLine1,
  kLine2,
  // The second tile across the lines.
  kTile,
  // The second tile along the lines. For 32-bit sums, the odd column.
  kChunk,
  // The half of a wave of 64.
  kWarp,
  // Lanes that differ in such a bit hold the same.
  kCopy,
};

using Bits = llvm::SmallVector<Bit, 6>;

// The lowest bit comes first.
struct Layout {
  Bits lane;
  Bits registers;

  static Layout Ptx(Bits registers) {
    return {{kWord0, kWord1, kLine0, kLine1, kLine2, kWarp}, std::move(registers)};
  }
  size_t size() const { return size_t{1} << registers.size(); }
  // For a matrix that lacks the bit.
  Layout Without(Bit bit) const;
};

// One 8x8 matrix of an ldmatrix or stmatrix. Lanes 8 * index and up hold the LDS addresses of its
// rows, less `common` and the offset, in `address`. All lanes agree on `common`, which may be null.
struct SharedTile {
  llvm::Value* address = nullptr;
  llvm::Value* common = nullptr;
  int32_t offset = 0;
  unsigned index = 0;
};

// Moves words within a warp, all of whose lanes must be active. So must the wave's, if a layout has
// kWarp elsewhere than in the last bit of the lane. Words are i32.
class Mover {
 public:
  // Gives the earliest place at which lanes can trade the value, for a use at the builder's.
  using Hoist = std::function<llvm::Instruction*(llvm::Value*)>;

  explicit Mover(Emitter& e, Hoist hoist = nullptr) : e_(e), hoist_(std::move(hoist)) {}

  // `from` has no copies, and `to` has no fewer registers.
  Values Rearrange(Values words, Layout from, const Layout& to);
  // Loads the tiles that would be the registers of the PTX layout `from`.
  Values Load(llvm::ArrayRef<SharedTile> tiles, bool transposed, const Layout& from,
              const Layout& to);
  // The same for words that each lane would load for itself. Register i is at the address of
  // `first`, plus the steps for the bits of i.
  Values Gather(const SharedTile& first, llvm::ArrayRef<int32_t> steps, const Layout& from,
                const Layout& to);
  void Store(const SharedTile& tile, llvm::Value* word);
  // Of a tile of 16-bit elements in the PTX layout.
  llvm::Value* Transpose(llvm::Value* word);

 private:
  // By bit of the hardware's lane number.
  using Weights = std::array<int32_t, 6>;

  // The sum of the weights of the bits that are set in the lane's number.
  llvm::Value* Weigh(const Weights& weights);
  llvm::Value* HasLaneBit(size_t bit);
  llvm::Value* Fetch(llvm::Value* word, Weights lane, int32_t first_lane);
  void Exchange(Values& words, size_t register_bit, size_t lane_bit);
  llvm::Value* TransposePairs(llvm::Value* word, size_t lane_bit);
  // Where each lane's word lies, as the sum of a constant and a weight for each bit of its number.
  struct Affine {
    Weights weights{};
    int32_t first = 0;
  };
  // An LDS address, and a constant to add to it.
  std::pair<llvm::Value*, int32_t> Locate(llvm::ArrayRef<SharedTile> tiles, Affine tile, Affine row,
                                          Affine byte);
  llvm::Value* Pointer(std::pair<llvm::Value*, int32_t> place);

  Emitter& e_;
  Hoist hoist_;
  // They are in the function's entry block.
  std::map<Weights, llvm::Value*> sums_;
};

}  // namespace ptxd::lower::matrix
