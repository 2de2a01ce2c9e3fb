// The matrix instructions as the ISA describes them, element by element.
#pragma once

#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace ptxd::execution {

// The registers of one operand in a warp: 16 words for each lane, of which the first are used.
using Fragment = std::array<std::array<uint32_t, 16>, 32>;

struct Position {
  int row;
  int column;
  // Only mma.m8n8k4 with f16 has more than one.
  int matrix = 0;
};

// One of A, B, C and D.
struct MatrixOperand {
  char name;
  std::string type;
  int rows;
  int columns;

  int bits() const;
  uint64_t Get(const Fragment& fragment, int lane, int element) const;
  void Set(Fragment& fragment, int lane, int element, uint64_t raw) const;
  double Decode(uint64_t raw) const;
  // Rounds to nearest.
  uint64_t Encode(double value) const;
};

class MatrixInstruction {
 public:
  // Of mma, wmma.mma, wmma.load or wmma.store.
  explicit MatrixInstruction(const std::string& spelling);

  bool Has(const std::string& word) const;
  MatrixOperand operand(char name) const;
  // In each lane.
  int Elements(char name) const;
  int Registers(char name) const;
  Position Locate(char name, int lane, int element) const;

  // Small whole numbers for narrow floats, so that the order of a sum plays no part. With
  // `extreme`, A is anything but denormal, and each sum has one term or is about to overflow.
  Fragment Random(char name, bool extreme, std::mt19937_64& random) const;
  Fragment Multiply(const Fragment& a, const Fragment& b, const Fragment& c) const;
  // Empty if the two are equal as numbers.
  std::string Difference(const Fragment& actual, const Fragment& expected) const;

 private:
  bool is_wmma() const { return words_[0] == "wmma"; }
  bool by_quad_pairs() const { return k_ == 4 && types_[1] == "f16"; }
  Position LocateInQuadPair(char name, int lane, int element) const;
  std::vector<uint64_t> Gather(char name, const Fragment& fragment) const;
  uint64_t Sum(const uint64_t* row, const uint64_t* column, uint64_t addend) const;

  std::vector<std::string> words_;
  std::vector<std::string> layouts_;
  // Of D, A, B and C.
  std::vector<std::string> types_;
  int m_ = 0;
  int n_ = 0;
  int k_ = 0;
};

// What a lane gets of an 8x8 matrix of 16-bit elements, by ldmatrix.
using Tile = std::array<std::array<uint16_t, 8>, 8>;
uint32_t WordOfTile(const Tile& tile, int lane, bool transposed);

// Such as "{%r4, %r5}".
std::string RegisterList(const std::string& prefix, int count, int first = 0);

}  // namespace ptxd::execution
