// Each matrix instruction by itself, in the spellings of the table.
#include <cstring>
#include <format>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "tests/execution/matrix/kernel.h"
#include "translator/ptx/table.h"

namespace ptxd::execution {
namespace {

// These kernels never branch, so `auto` would repeat `paired`.
std::vector<Configuration> DistinctModes() {
  std::vector<Configuration> all = EveryWaveMode();
  std::erase_if(all, [](const Configuration& c) { return c.wave_mode == "paired"; });
  return all;
}

using MatrixTest = ExecutionTest;
PTXD_INSTANTIATE(MatrixTest, DistinctModes());

// NVIDIA's driver gets all of them, less those of PTX before 6.3. Ours takes one in `stride` of
// each row, and others on each target.
std::vector<std::string> SpellingsOf(std::string_view handler, size_t stride) {
  const Configuration& configuration = MatrixTest::GetParam();
  size_t count = configuration.device + (configuration.wave_mode == "auto" ? 0 : 4);
  std::vector<std::string> chosen;
  for (const ptx::Form& form : ptx::Forms()) {
    if (form.handler != handler) continue;
    std::vector<std::string> row = ptx::Spellings(form);
    std::erase_if(row, [](const std::string& s) { return s.find(".aligned") == s.npos; });
    const size_t step = OnNvidia() ? 1 : std::min(stride, row.size());
    for (size_t i = count++ % step; i < row.size(); i += step) chosen.push_back(row[i]);
  }
  EXPECT_FALSE(chosen.empty());
  return chosen;
}

std::string RegistersOf(const MatrixInstruction& in, char name) {
  return std::format("%{}{}", in.operand(name).bits() == 64 ? "d" : "", name);
}

std::string ListOf(const MatrixInstruction& in, char name) {
  return RegisterList(RegistersOf(in, name), in.Registers(name));
}

void CheckProducts(const std::vector<std::string>& spellings) {
  constexpr size_t kInOneKernel = 16;
  for (size_t first = 0; first < spellings.size(); first += kInOneKernel) {
    MatrixKernel kernel;
    std::string body;
    std::vector<Slot> expected;
    for (size_t i = first; i < std::min(first + kInOneKernel, spellings.size()); ++i) {
      const MatrixInstruction in(spellings[i]);
      std::mt19937_64 random(i);
      std::vector<Slot> sources;
      for (const char name : {'a', 'b', 'c'}) {
        sources.push_back(RandomSlot(in, name, random, true));
        body += kernel.Load(RegistersOf(in, name), in.Registers(name), sources.back());
      }
      body += std::format("{} {}, {}, {}, {};\n", spellings[i], ListOf(in, 'd'), ListOf(in, 'a'),
                          ListOf(in, 'b'), ListOf(in, 'c'));
      body += kernel.Store(RegistersOf(in, 'd'), in.Registers('d'));
      expected.push_back(Multiply(in, sources[0], sources[1], sources[2]));
    }
    if (!kernel.Run(body)) return;
    for (size_t i = 0; i < expected.size(); ++i) {
      SCOPED_TRACE(spellings[first + i]);
      ExpectSums(MatrixInstruction(spellings[first + i]), kernel.Output(), expected[i]);
    }
  }
}

TEST_P(MatrixTest, Mma) { CheckProducts(SpellingsOf("Mma", 1)); }

TEST_P(MatrixTest, WmmaMma) { CheckProducts(SpellingsOf("WmmaMma", 5)); }

// Each warp has an area of memory, which the kernel has in global and in shared memory.
constexpr size_t kAreaWords = 1024;
constexpr std::string_view kSharedAreas = ".shared .align 128 .b32 areas[3072];\n";

// %x0 is the warp's global area. %x1 and %x2 are its shared one, the second as a generic address.
constexpr std::string_view kCopyToShared = R"(
  mad.wide.u32 %x0, %warp, 4096, %memory;
  mov.u64 %x1, areas; mad.wide.u32 %x1, %warp, 4096, %x1; cvta.shared.u64 %x2, %x1;
  shl.b32 %r0, %lane, 2;
COPY:
  mad.wide.u32 %x3, %r0, 1, %x0; ld.global.b32 %r1, [%x3];
  mad.wide.u32 %x3, %r0, 1, %x1; st.shared.b32 [%x3], %r1;
  add.u32 %r0, %r0, 128; setp.lt.u32 %p, %r0, 4096; @%p bra COPY;
  bar.sync 0;
)";

std::vector<uint32_t> RandomAreas() {
  std::mt19937 random(1);
  std::vector<uint32_t> words(kWarps * kAreaWords);
  for (uint32_t& word : words) word = random();
  return words;
}

// A wmma.load or wmma.store on the warp's area. Two in three have a stride of their own.
struct Access {
  Access(const std::string& spelling, size_t number)
      : in(spelling),
        name(in.Has("a")   ? 'a'
             : in.Has("b") ? 'b'
                           : 'c'),
        matrix(in.operand(name)),
        stride(in.Has("row") ? matrix.columns : matrix.rows) {
    if (number % 3 != 0) stride += 256 / matrix.bits();
    const std::string strides[] = {"", ", %r7", std::format(", {}", stride)};
    const bool is_shared = in.Has("shared") || in.Has("shared::cta");
    const int base = is_shared ? 1 : in.Has("global") ? 0 : number % 2 == 0 ? 0 : 2;
    const std::string address = std::format("[%x{}+64]", base);
    text = std::format("add.u32 %r7, %n, {};\n{} {}, {}{};\n", stride - 3, spelling,
                       in.Has("load") ? ListOf(in, name) : address,
                       in.Has("load") ? address : ListOf(in, name), strides[number % 3]);
    is_global = base == 0;
  }

  // Calls `visit(lane, element, bit)` with the place of each element in the area.
  template <typename Visit>
  void ForEachElement(Visit visit) const {
    for (int lane = 0; lane < 32; ++lane) {
      for (int i = 0; i < in.Elements(name); ++i) {
        const Position at = in.Locate(name, lane, i);
        const int index = in.Has("row") ? at.row * stride + at.column : at.column * stride + at.row;
        visit(lane, i, 64 * 8 + index * matrix.bits());
      }
    }
  }

  MatrixInstruction in;
  char name;
  MatrixOperand matrix;
  int stride;
  bool is_global;
  std::string text;
};

TEST_P(MatrixTest, WmmaLoad) {
  const std::vector<uint32_t> areas = RandomAreas();
  const std::vector<std::string> spellings = SpellingsOf("WmmaLoad", 7);
  MatrixKernel kernel;
  std::string body(kCopyToShared);
  std::vector<Access> loads;
  for (const std::string& spelling : spellings) {
    const Access& load = loads.emplace_back(spelling, loads.size());
    body += load.text + kernel.Store(RegistersOf(load.in, load.name), load.in.Registers(load.name));
  }
  const Buffer memory(areas);
  ASSERT_TRUE(kernel.Run(body, 96, memory.address(), std::string(kSharedAreas)));
  for (const Access& load : loads) {
    Slot expected{};
    for (int warp = 0; warp < kWarps; ++warp) {
      load.ForEachElement([&](int lane, int i, int bit) {
        uint64_t raw = 0;
        std::memcpy(&raw, &areas[warp * kAreaWords + bit / 32], sizeof raw);
        const int unused = 64 - load.matrix.bits();
        load.matrix.Set(expected[warp], lane, i, raw >> bit % 32 << unused >> unused);
      });
    }
    EXPECT_TRUE(kernel.Output() == expected) << load.text;
  }
}

// Copies the warp's area at that generic address to the n-th set of areas after the first.
std::string SaveArea(const std::string& address, size_t n) {
  return std::format(R"(bar.warp.sync -1; shl.b32 %r0, %lane, 2;
SAVE{1}:
  mad.wide.u32 %x3, %r0, 1, {0}; ld.b32 %r1, [%x3];
  mad.wide.u32 %x3, %r0, 1, %x0; st.global.b32 [%x3+{2}], %r1;
  add.u32 %r0, %r0, 128; setp.lt.u32 %p, %r0, 4096; @%p bra SAVE{1};
  bar.warp.sync -1;
)",
                     address, n, (n + 1) * kWarps * kAreaWords * 4);
}

// Runs stores one after the other, and compares the whole area after each.
class Stores {
 public:
  Slot Load(const std::string& registers, int count) {
    Slot values;
    for (Fragment& fragment : values) {
      for (auto& lane : fragment) std::ranges::generate(lane, std::ref(random_));
    }
    body_ += kernel_.Load(registers, count, values);
    return values;
  }

  char* Area(bool is_global, int warp) {
    return reinterpret_cast<char*>(&(is_global ? global_ : shared_)[warp * kAreaWords]);
  }

  // Area() has been changed as `text` should change it.
  void Add(const std::string& text, bool is_global) {
    body_ += text + SaveArea(is_global ? "%x0" : "%x2", expected_.size());
    expected_.emplace_back(text, is_global ? global_ : shared_);
  }

  void Check() {
    std::vector<uint32_t> words = RandomAreas();
    const size_t size = words.size();
    words.resize(size * (expected_.size() + 1));
    const Buffer memory(words);
    ASSERT_TRUE(kernel_.Run(body_, 96, memory.address(), std::string(kSharedAreas)));
    words = memory.Read();
    for (size_t i = 0; i < expected_.size(); ++i) {
      const auto& [text, areas] = expected_[i];
      ASSERT_TRUE(std::equal(areas.begin(), areas.end(), &words[size * (i + 1)])) << text;
    }
  }

 private:
  MatrixKernel kernel_;
  std::string body_{kCopyToShared};
  std::mt19937 random_{2};
  std::vector<uint32_t> global_ = RandomAreas();
  std::vector<uint32_t> shared_ = global_;
  std::vector<std::pair<std::string, std::vector<uint32_t>>> expected_;
};

TEST_P(MatrixTest, WmmaStore) {
  Stores stores;
  size_t number = 0;
  for (const std::string& spelling : SpellingsOf("WmmaStore", 7)) {
    const Access store(spelling, number++);
    const Slot values = stores.Load(RegistersOf(store.in, 'c'), store.in.Registers('c'));
    for (int warp = 0; warp < kWarps; ++warp) {
      store.ForEachElement([&](int lane, int i, int bit) {
        const uint64_t raw = store.matrix.Get(values[warp], lane, i);
        std::memcpy(stores.Area(store.is_global, warp) + bit / 8, &raw, store.matrix.bits() / 8);
      });
    }
    stores.Add(store.text, store.is_global);
  }
  stores.Check();
}

// An ldmatrix or stmatrix whose rows are scattered. Lanes that name no row hold a wild address.
struct TileAccess {
  explicit TileAccess(const std::string& spelling)
      : count(spelling[spelling.find(".x") + 2] - '0'),
        transposed(spelling.find("trans") != spelling.npos) {
    const bool is_load = spelling.starts_with("ld");
    const std::string list = RegisterList("%a", count);
    text = std::format(R"(mul.lo.u32 %r0, %lane, 176; and.b32 %r0, %r0, 4095;
      setp.ge.u32 %p, %lane, {}; @%p mov.u32 %r0, 0x7000000; mad.wide.u32 %x3, %r0, 1, %x{};
      {} {}, {};
)",
                       8 * count, spelling.find("shared") != spelling.npos ? 1 : 2, spelling,
                       is_load ? list : "[%x3+16]", is_load ? "[%x3+16]" : list);
  }

  static int ByteOfRow(int tile, int row) { return (8 * tile + row) * 176 % 4096 + 16; }

  int count;
  bool transposed;
  std::string text;
};

TEST_P(MatrixTest, Ldmatrix) {
  const std::vector<uint32_t> areas = RandomAreas();
  MatrixKernel kernel;
  std::string body(kCopyToShared);
  std::vector<TileAccess> loads;
  for (const std::string& spelling : SpellingsOf("Ldmatrix", 1)) {
    const TileAccess& load = loads.emplace_back(spelling);
    body += load.text + kernel.Store("%a", load.count);
  }
  const Buffer memory(areas);
  ASSERT_TRUE(kernel.Run(body, 96, memory.address(), std::string(kSharedAreas)));
  for (const TileAccess& load : loads) {
    Slot expected{};
    for (int i = 0; i < kWarps * load.count; ++i) {
      const int warp = i / load.count;
      Tile tile;
      for (int row = 0; row < 8; ++row) {
        const int byte = TileAccess::ByteOfRow(i % load.count, row);
        std::memcpy(&tile[row], &areas[warp * kAreaWords + byte / 4], sizeof tile[row]);
      }
      for (int lane = 0; lane < 32; ++lane) {
        expected[warp][lane][i % load.count] = WordOfTile(tile, lane, load.transposed);
      }
    }
    EXPECT_TRUE(kernel.Output() == expected) << load.text;
  }
}

Tile TileOf(const Fragment& fragment, int word) {
  Tile tile;
  for (int i = 0; i < 64; ++i) tile[i / 8][i % 8] = fragment[i / 2][word] >> i % 2 * 16;
  return tile;
}

TEST_P(MatrixTest, Stmatrix) {
  Stores stores;
  for (const std::string& spelling : SpellingsOf("Stmatrix", 1)) {
    const TileAccess store(spelling);
    const Slot values = stores.Load("%a", store.count);
    for (int i = 0; i < kWarps * store.count; ++i) {
      const Tile tile = TileOf(values[i / store.count], i % store.count);
      for (int lane = 0; lane < 32; ++lane) {
        const uint32_t word = WordOfTile(tile, lane, store.transposed);
        const int byte = TileAccess::ByteOfRow(i % store.count, lane / 4) + lane % 4 * 4;
        std::memcpy(stores.Area(false, i / store.count) + byte, &word, sizeof word);
      }
    }
    stores.Add(store.text, false);
  }
  stores.Check();
}

TEST_P(MatrixTest, Movmatrix) {
  Slot values{};
  Slot expected{};
  std::mt19937 random(3);
  for (int warp = 0; warp < kWarps; ++warp) {
    for (auto& lane : values[warp]) lane[0] = random();
    for (int lane = 0; lane < 32; ++lane) {
      expected[warp][lane][0] = WordOfTile(TileOf(values[warp], 0), lane, true);
    }
  }
  MatrixKernel kernel;
  std::string body = kernel.Load("%a", 1, values);
  body += "movmatrix.sync.aligned.m8n8.trans.b16 %d0, %a0;\n" + kernel.Store("%d", 1);
  ASSERT_TRUE(kernel.Run(body));
  EXPECT_TRUE(kernel.Output() == expected);
}

}  // namespace
}  // namespace ptxd::execution
