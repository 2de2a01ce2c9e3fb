// What the front end says of bad input, of files that are not PTX, and past each limit.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <format>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "translator/ptx/limits.h"
#include "translator/ptx/manifest.h"
#include "translator/ptx/parse.h"
#include "translator/ptx/testing.h"

namespace ptxd::ptx {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;
using testing::StartsWith;
using Cases = std::vector<std::pair<std::string, std::string>>;

v1::Diagnostic First(const std::string& source) {
  const v1::Manifest manifest = MakeManifest(*Parse(source), source);
  for (const auto& kernel : manifest.kernels()) {
    if (!kernel.diagnostics().empty()) return kernel.diagnostics(0);
  }
  return manifest.diagnostics().empty() ? v1::Diagnostic() : manifest.diagnostics(0);
}

TEST(DiagnosticsTest, SyntaxErrorsFailTheModule) {
  const Cases in_kernel = {
      {"add.u32 r0, r1, r2\nret;", "2:19: expected ';', found 'ret'"},
      {"add.u32 r0, , r2;", "2:13: expected an operand, found ','"},
      {"ld.u32 r0, [d0;", "2:15: expected ']', found ';'"},
      {"mov.b64 d0, {r0, r1;", "2:20: expected '}', found ';'"},
      {"@ 1 ret;", "2:3: expected a predicate, found '1'"},
      {"mov.u32 r0, 09;", "2:13: '09' is not a valid 64-bit number"},
      {"mov.f32 f0, 0f3F80;", "2:13: '0f3F80' is not a valid 64-bit number"},
      {"mov.u64 d0, 0x10000000000000000;",
       "2:13: '0x10000000000000000' is not a valid 64-bit number"},
      {"mov.u32 r0, 1 / 0;", "2:15: division by zero in a constant expression"},
      {"mov.u32 r0, 1.0 << 2;", "2:17: '<<' needs integer operands"},
      {".reg .b33 x;", "2:6: expected a type such as '.b32', found '.b33'"},
      {".reg .b32 x[2];", "2:12: a register cannot be an array"},
      {".local .align 3 .b8 x;", "2:15: an alignment must be a power of two"},
      {".bogus;", "2:1: expected an instruction, a declaration or '}', found '.bogus'"},
      {"{", "3:2: expected an instruction, a declaration or '}', found the end of the file"},
      {"ret; /* open", "2:6: this comment has no closing '*/'"},
      {".pragma \"open;", "2:9: this string has no closing quote"},
      {"#define N 4",
       "2:1: '#define' is a preprocessor directive, and PTX is not preprocessed here"},
      {"ret\xC2\xA0;", "2:4: unexpected no-break space (U+00A0)"},
      {"mov.u32 r0, −1;", "2:13: unexpected non-ASCII character '−'"},
      {"ret; \xE9", "2:6: unexpected byte 0xE9"},
      {"ret; \0"s, "2:6: unexpected NUL byte before the end of the text"},
      {"ret; `", "2:6: unexpected character '`'"},
  };
  for (const auto& [body, expected] : in_kernel) EXPECT_EQ(Problems(InKernel(body)), expected);

  const Cases in_module = {
      {".version 8.0", "2:1: a second '.version' starts another module"},
      {".address_size 32", "2:15: '.address_size 32' is not supported"},
      {".entry (.param .b32 r) k() {}", "2:21: a kernel cannot return a value"},
      {".entry k() .maxntid 0 {}", "2:21: a block's extent cannot be zero"},
      {".entry k() {} .entry k() {}", "2:22: 'k' is defined twice"},
      {".global .b8 __oclc_x;", "2:13: '__oclc_x' is a name that ptxd's runtime reserves"},
      {".global .b8 x, x;", "2:16: 'x' is defined twice"},
      {".func f(); .func f(.reg .b32 a) {}",
       "2:18: 'f' does not agree with its earlier declaration"},
      {".global .u32 x[];", "2:14: 'x' needs a size or an initial value"},
      {".global .u32 x[1] = {1, 2};", "2:25: too many values for 'x'; expected at most 1"},
      {".global .u32 x = 1.5;", "2:18: expected an integer constant for type .u32"},
      {".global .f32 x = 1;", "2:18: expected a floating-point constant for type .f32"},
      {".global .f64 x = 0f3F800000;", "2:18: expected a 64-bit constant for type .f64"},
      {".global .u64 x = y;", "2:18: 'y' is not declared"},
      {".global .u8 x = 0xF0(1);", "2:17: a mask must select one whole byte, as 0xFF00 does"},
      {".shared .u32 x = 1;",
       "2:16: only the definition of a global or constant variable can have an initial value"},
      {".func f() {} .alias f, f;", "2:21: expected a device function with no body, found 'f'"},
  };
  for (const auto& [text, expected] : in_module)
    EXPECT_EQ(Problems(InModule("\n" + text)), expected);
  EXPECT_EQ(Problems(".entry k() {}"),
            "1:1: expected '.version' at the start of the module, found '.entry'");
  EXPECT_EQ(Problems(".version 8.0\n.entry k() {}"), "2:1: expected '.target', found '.entry'");
}

TEST(DiagnosticsTest, BadInstructionsFailTheirKernel) {
  const Cases cases = {
      {"frob.u32 r0, [d0, {r1}];", "1: unknown instruction 'frob.u32'"},
      {"add.rq.f32 f0, f1, f2;", "4: 'add' has no supported form with '.rq'"},
      {"add.sat.f64 d0, d1, d2;", "4: '.sat' does not go with the rest of 'add.sat.f64'"},
      {"mul.u32 r0, r1, r2;", "8: 'mul.u32' also needs .lo or .hi"},
      {"add.u32 r0, r1;", "1: expected 3 operands for this 'add', found 2"},
      {"ld.u32 r0, [d0], d1;", "18: expected 2 operands for this 'ld', found 3"},
      {"ld.L2::cache_hint.u32 r0, [d0];", "1: expected 3 operands for this 'ld', found 2"},
      {"add.u32 r0, r1, r8;", "17: 'r8' is not declared"},
      {"{ .reg .b32 x; } mov.b32 x, 0;", "26: 'x' is not declared"},
      {"add.u32 r0, r1, d0;", "17: expected a .u32 value, found 'd0' of type .b64"},
      {"add.f32 f0, f1, u0;", "17: expected a .f32 value, found 'u0' of type .u32"},
      {"add.f32 f0, f1, 1;", "17: expected a .f32 value, found the integer 1"},
      {"add.s32 r0, -r1, r2;", "13: expected a .s32 value, found 'r1' with a sign"},
      {"add.u32 r0, _, r2;", "13: expected a .u32 value, found '_'"},
      {"st.u32 [d0], _;", "14: expected a .u32 value, found '_'"},
      {"add.u32 r0|p0, r1, r2;", "12: expected no second destination, found 'p0'"},
      {"mov.u32 1, r0;", "9: expected a .u32 register, found the integer 1"},
      {"mov.u32 %tid.x, r0;", "9: expected a .u32 register, found '%tid' (a special register)"},
      {"mov.u32 r0, %tid;", "13: expected the component .x, .y or .z, found '%tid'"},
      {"mov.u32 r0, v.z;", "13: expected one component of the vector, found 'v' of 2 components"},
      {"@r0 ret;", "2: expected a predicate register, found 'r0' of type .b32"},
      {"ld.v4.b32 {r0, r1}, [d0];", "11: expected a list of 4 in braces, found a list of 2"},
      {"ld.u32 r0, d0;", "12: expected an address in brackets, found 'd0'"},
      {"ld.global.u32 r0, [r1];", "20: the address of .global memory needs 64 bits"},
      {"ld.shared.u32 r0, [arg];", "20: expected a .shared variable, found 'arg' in .param"},
      {"st.param.u32 [arg], 0;",
       "15: expected memory that can be written, found 'arg' among the kernel's parameters"},
      {"cp.async.ca.shared.global [r0], [d0], 5;",
       "39: expected an integer constant (4|8|16), found the integer 5"},
      {"{ L: ret; } bra L;", "17: there is no label 'L' in scope"},
      {"L: L: ret;", "4: 'L' is already declared in this scope"},
      {".reg .b32 r3;", "11: 'r3' is already declared in this scope"},
      {"call d0;", "6: a call through a register needs a prototype or a list of targets"},
      {"P: .callprototype _ (.param .b32 _); call d0, P;",
       "43: expected 1 argument for 'd0', found 0"},
  };
  for (const auto& [body, expected] : cases) EXPECT_EQ(Problems(InKernel(body)), "k 2:" + expected);
}

TEST(DiagnosticsTest, WhatIsLeftOutIsNamedWithAHint) {
  const Cases cases = {
      {InKernel("tex.2d.v4.f32.f32 {f0, f1, f2, f3}, [d0, {f0, f1}], f0;"), "depth compare"},
      {InModule(".entry k(.param .surfref s) {}"), "opaque parameter"},
      {InKernel("wgmma.fence.sync.aligned;"), "wgmma"},
      {InKernel("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [r0], 32;"), "tcgen05"},
      {InKernel("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [d0, {r0}], [r1];"),
       "tensor copies"},
      {InKernel("prefetch.tensormap [d0];"), "tensor copies"},
      {InKernel("barrier.cluster.arrive;"), "clusters"},
      {InKernel("st.async.weak.mbarrier::complete_tx::bytes.u32 [d0], r0, [d1];"), "clusters"},
      {InModule(".entry k() .reqnctapercluster 2, 1, 1 {}"), "clusters"},
      {InKernel("multimem.st.b32 [d0], r0;"), "multimem"},
      {InKernel("atom.sys.exch.b128 q, [d0], q;"), "128-bit atomics across the system"},
      {InKernel("cvt.rs.f16x2.f32 r0, f0, f1, r1;"), "cvt.rs"},
      {InKernel("call cudaLaunchDevice;", ".extern .func cudaLaunchDevice();"),
       "device-side launch"},
      {InKernel("mov.u64 d0, k;"), "device-side launch"},
      {InKernel("call __nv_sinf;", ".extern .func __nv_sinf();"), "libdevice"},
      {InKernel("call other;", ".extern .func other();"), "undefined other"},
      {InKernel("mov.u32 r0, c;", ".global .b8 c;"), "32-bit address"},
      {InKernel("ld.u32 r0, [y];", ".const .b8 c; .global .u32 y = c;"), "32-bit address"},
      {InKernel("ld.b16 h0, [x];", ".global .b16 x = 0d3FF8000000000000;"), "16-bit initial value"},
      {InKernel("add.f64 d0, d0, d0;", ".target sm_10, map_f64_to_f32"), "map_f64_to_f32"},
  };
  for (const auto& [source, cause] : cases) {
    EXPECT_THAT(Problems(source), StartsWith("k ")) << source;
    EXPECT_EQ(First(source).cause(), cause);
    EXPECT_NE(First(source).hint(), "") << cause;
  }
}

TEST(DiagnosticsTest, TheExcerptShowsTheColumn) {
  const Cases cases = {
      {"\tadd.u32 r0, r1, oops; // é", " add.u32 r0, r1, oops; // é"},
      {"/* größe \x1B[2J \xFF */ bra oops;\r", "/* größe ?[2J ? */ bra oops;"},
      {std::string(5000, ' ') + "bra oops;" + std::string(5000, ' '),
       std::string(96, ' ') + "bra oops;" + std::string(95, ' ')},
  };
  const std::pair<uint32_t, uint32_t> columns[] = {{18, 18}, {24, 24}, {5005, 101}};
  for (size_t i = 0; i < cases.size(); ++i) {
    const v1::Diagnostic d = First(InKernel(cases[i].first));
    EXPECT_EQ(d.excerpt(), cases[i].second);
    EXPECT_EQ(std::pair(d.column(), d.excerpt_column()), columns[i]);
  }
}

TEST(DiagnosticsTest, AKernelKeepsTheFirstOfEachCause) {
  EXPECT_EQ(Problems(InKernel("wgmma.a;\nwgmma.b;\nmapa;")),
            "k 2:1: 'wgmma.a' is not supported\nk 4:1: 'mapa' is not supported (clusters)");
  std::string body;
  for (uint32_t i = 0; i < 2 * kMaxDiagnostics; ++i) body += std::format("frob{};", i);
  EXPECT_EQ(Parse(InKernel(body))->kernels.at(0).diagnostics.size(), kMaxDiagnostics);
}

std::string Utf16(std::string_view text, bool big_endian) {
  std::string wide;
  for (const char c : text) wide += big_endian ? std::string{'\0', c} : std::string{c, '\0'};
  return wide;
}

TEST(InputTest, OtherFilesAreNamedForWhatTheyAre) {
  const auto elf = [](char machine) { return "\177ELF" + std::string(14, '\1') + machine + '\0'; };
  const std::string ptx = InKernel("ret;");
  const Cases cases = {
      {"", "empty"},
      {"\xEF\xBB\xBF \r\n\0"s, "empty"},
      {"// Nothing\n", "empty but for comments"},
      {elf('\xBE'), "a cubin"},
      {elf('\xE0'), "an AMD code object"},
      {elf('\x3E'), "an ELF executable"},
      {"\177ELF", "an ELF executable"},
      {"\x50\xED\x55\xBA\1\0\x10\0"s + ptx, "a fatbin"},
      {"#include <cuda.h>\n__global__ void k() { asm(\".version\"); }", "CUDA C++ source"},
      {"extern \"C\" __global__ void k() {}", "CUDA C++ source"},
      {"; ModuleID = 'a'\ntarget triple = \"nvptx64\"", "LLVM IR"},
      {"BC\xC0\xDE", "LLVM bitcode"},
      {"\x1F\x8B\x08", "a compressed file"},
      {"\x89PNG\r\n\x1A\n\0\0\0\rIHDR"s, "binary data"},
      {"\xFF\xFE" + Utf16(ptx, false), "UTF-16 text"},
      {"\xFE\xFF" + Utf16(ptx, true), "UTF-16 text"},
      {Utf16(ptx, false), "UTF-16 text"},
      {Utf16("// Comment\n" + ptx, true), "UTF-16 text"},
      {Utf16("// Comment\n" + ptx, false), "UTF-16 text"},
      {"\xFF\xFE\0\0"s, "UTF-32 text"},
  };
  for (const auto& [source, kind] : cases) {
    EXPECT_THAT(Problems(source), StartsWith("0:0: the input is " + kind));
    EXPECT_NE(First(source).hint(), "") << kind;
  }
}

TEST(InputTest, HowAFileIsSavedChangesNeitherDigestsNorPositions) {
  const std::vector<std::function<std::string(const std::string&)>> ways = {
      [](const std::string& text) { return Replace(text, "\n", "\r\n"); },
      [](const std::string& text) { return Replace(text, "\n", "\r"); },
      [](const std::string& text) { return "\xEF\xBB\xBF" + text; },
      [](const std::string& text) { return Replace(text, " ", "\t"); },
      [](const std::string& text) { return Replace(text, "note", "größe 大小 🙂"); },
      [](const std::string& text) { return Replace(text, "note", "gr\xF6\xDF in Latin-1"); },
      [](const std::string& text) { return text + '\0'; },
      [](const std::string& text) { return text + std::string(7, '\0'); },
      [](const std::string& text) { return text + "\x1A"; },
      [](const std::string& text) { return text + "// No newline"; },
      [](const std::string& text) { return text.substr(0, text.size() - 1); },
  };
  const std::string good = "// note\n" + InKernel("  mov.u32 r0, 1; // note\n  ret;") + "\n";
  const std::string bad = Replace(good, "ret;", "bra nowhere;");
  for (size_t i = 0; i < ways.size(); ++i) {
    EXPECT_EQ(Digests(ways[i](good)), Digests(good)) << i;
    EXPECT_THAT(Problems(ways[i](bad)), StartsWith("k 4:7: ")) << i;
    EXPECT_EQ(First(ways[i](bad)).excerpt(), "  bra nowhere;") << i;
  }
}

TEST(InputTest, AFileThatIsCutShortInsideAKernelIsAnError) {
  const std::string whole = InKernel("L: ld.global.v2.b32 {r0, r1}, [d0+8]; /* a */ @!p0 bra L;");
  for (size_t size = whole.find(".entry") + 1; size < whole.size(); ++size) {
    // A copy, so that a read past its end is one that a sanitizer sees.
    EXPECT_FALSE(Parse(whole.substr(0, size))->diagnostics.empty()) << size;
  }
}

// The pattern for 0 to count - 1, with the number in place of each `{0}`.
std::string Repeat(std::format_string<const uint64_t&> pattern, uint64_t count) {
  std::string text;
  for (uint64_t i = 0; i < count; ++i) text += std::format(pattern, std::as_const(i));
  return text;
}

struct Limit {
  uint64_t most;
  std::string what;
  // A source that has this many.
  std::function<std::string(uint64_t)> make;
  bool fails_module = true;
};

TEST(LimitsTest, EachIsReachedAndNotPassed) {
  const auto variable = [](std::format_string<uint64_t&> pattern) {
    return [=](uint64_t n) { return InModule(std::format(pattern, n)); };
  };
  const Limit limits[] = {
      {kMaxKernels, "kernels", [](auto n) { return InModule(Repeat(".entry k{0}{{}}", n)); }},
      {kMaxFunctions, "functions", [](auto n) { return InModule(Repeat(".func f{0};", n)); }},
      {kMaxVariables, "variables",
       [](auto n) {
         return InModule(".func f{" + Repeat("{{.param .b8 a<1>,b,c,d;}}", n / 4) +
                         Repeat(".local .b8 e;", n % 4) + "}");
       }},
      {kMaxSpellings, "different instructions",
       [](auto n) { return InModule(".func f{" + Repeat("x{0};", n) + "}"); }},
      {kMaxNameBytes, "bytes in a token",
       [](auto n) { return InModule(".global .b8 " + std::string(n, 'x') + ";"); }},
      {kMaxNesting, "nested blocks",
       [](auto n) { return InModule(".entry k" + std::string(n, '{') + std::string(n, '}')); }},
      {kMaxNesting, "levels in an expression",
       [](auto n) {
         return InKernel("mov.u32 r0, " + std::string(n, '(') + "1" + std::string(n, ')') + ";");
       }},
      {kMaxNesting, "dimensions",
       [](auto n) { return InModule(".global .b8 x" + Repeat("[1]", n) + ";"); }},
      {kMaxOperands, "operands",
       [](auto n) { return InModule(".func f{ ret 0" + Repeat(",0", n - 1) + ";}"); }},
      {kMaxOperands, "operands",
       [](auto n) { return InModule(".func f{ ret {0" + Repeat(",0", n - 1) + "};}"); }},
      {kMaxOperands, "parameters",
       [](auto n) {
         return InModule(".entry k(" + Repeat(".param .b8 a{0},", n - 1) + ".param .b8 b) {}");
       }},
      {kMaxVariableBytes, "bytes in a variable", variable(".global .b8 x[{}];")},
      {kMaxInitializedBytes, "bytes in variables with initial values",
       variable(".global .align 1024 .b8 a = 1, zeros[1 << 36] = {{0}}; .const .b8 b[{} - 1024] = "
                "{{1}};")},
      {kMaxInitializedBytes, "bytes in variables with initial values",
       variable(".global .b8 a; .global .u64 b[({} + 7) / 8] = {{a}};")},
      {kMaxAlignment, "bytes of alignment",
       [](auto n) { return InModule(std::format(".global .align {} .b8 x;", std::bit_ceil(n))); }},
      {kMaxNumberedBytes, "bytes in names made by '<N>'",
       [](auto n) {
         return InModule(
             std::format(".global .b8 {}<1024>, y<{}>;", std::string(1024, 'x'), n % 1024));
       }},
      {kMaxBranchTargets, "branch targets",
       [](auto n) {
         return InModule(".func f{ L: T: .branchtargets L" + Repeat(",L", 4095) + ";" +
                         Repeat("brx.idx 0, T;", n / 4096 - 1) +
                         Repeat("U: .branchtargets L;", n % 4096) + "}");
       }},
      {kMaxRegisters, "registers in a declaration", variable(".entry k{{ .reg .b32 r<{}>; }}"),
       false},
      {kMaxParameterBytes, "bytes of parameters",
       variable(".entry k(.param .b32 a, .param .b8 b[{} - 4]) {{}}"), false},
      {kMaxLocalBytes, "bytes of local memory in a function",
       variable(".entry k{{ .local .b8 a, b[{} - 1]; }}"), false},
  };
  for (const Limit& limit : limits) {
    EXPECT_EQ(Problems(limit.make(limit.most)), "") << limit.what;
    const std::string problems = Problems(limit.make(limit.most + 1));
    EXPECT_THAT(problems, HasSubstr(std::format("more than {} {}, which", limit.most, limit.what)));
    EXPECT_EQ(problems.starts_with("k "), !limit.fails_module) << limit.what;
  }
}

TEST(LimitsTest, TheLargeOnesAreRefusedBeforeTheirMemoryIsUsed) {
  const auto unread = std::make_unique_for_overwrite<char[]>(kMaxSourceBytes + 1);
  EXPECT_EQ(Problems({unread.get(), kMaxSourceBytes + 1}),
            "0:0: more than 536870912 bytes of PTX, which is the limit");
  std::string ones(kMaxInitialBytes / 8, '1');
  for (size_t i = 1; i < ones.size(); i += 2) ones[i] = ',';
  EXPECT_THAT(Problems(InModule(".global .b128 x[] = {" + ones + "1};")),
              HasSubstr("more than 268435456 bytes of initial values"));
  EXPECT_THAT(Problems(InModule(".global .b8 x[][1 << 36] = {{0}, {0}};")),
              HasSubstr("bytes in a variable"));

  // Each kernel reaches 256 functions that all call each other. It fails, to spare its digest.
  const std::string calls = Repeat("call f{0};", 256);
  std::string source = InModule(Repeat(".func f{0};", 256));
  for (int i = 0; i < 256; ++i) source += std::format(".func f{}{{{}}}", i, calls);
  EXPECT_THAT(Problems(source + Repeat(".entry k{0}{{ call f0; mapa; }}", kMaxReach >> 16)),
              HasSubstr("references reached by all the kernels together"));
}

TEST(LimitsTest, SharedMemoryAndUnsizedArgumentsFailOneKernel) {
  const auto shared = [](uint64_t bytes) {
    return Problems(InKernel(
        "st.shared.u8 [a], 0; call f;",
        std::format(".shared .b8 a, b[{}], unused[9]; .func f {{ st.shared.u8 [b], 0; }}\n",
                    bytes - 1)));
  };
  EXPECT_EQ(shared(kMaxStaticSharedBytes), "");
  EXPECT_EQ(shared(kMaxStaticSharedBytes + 1),
            "k 2:9: the kernel needs 65537 bytes of static shared memory, and AMD GPUs have 65536");
  const auto unsized = [](uint64_t bytes) {
    return Problems(InKernel(std::format(".param .b8 a[{}]; call f, (a);", bytes),
                             ".func f(.param .b8 rest[]) {}"));
  };
  EXPECT_EQ(unsized(kUnsizedParameterBytes), "");
  EXPECT_THAT(unsized(kUnsizedParameterBytes + 1), HasSubstr("of at most 256 bytes"));
}

}  // namespace
}  // namespace ptxd::ptx
