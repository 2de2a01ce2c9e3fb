#include "client/common/diagnostics.h"

#include <gtest/gtest.h>

namespace ptxd::client {
namespace {

TEST(Diagnostics, SayWhereWhatAndWhatToDo) {
  const Diagnostic refused{.line = 812,
                           .column = 9,
                           .message = "'tex' is not supported",
                           .excerpt = "@%p1 tex.1d",
                           .excerpt_column = 6,
                           .hint = "Read global memory instead."};
  const Translation translation{.kernels_translated = 41, .failures = {{"blur", {refused}}}};
  EXPECT_EQ(FormatRefusal("a.ptx", translation),
            "a.ptx:812:9: error: 'tex' is not supported (kernel 'blur')\n"
            "  @%p1 tex.1d\n"
            "       ^\n"
            "note: Read global memory instead.\n"
            "note: 41 of 42 kernels translated.");
}

TEST(Diagnostics, LeaveOutAMissingPlace) {
  EXPECT_EQ(FormatRefusal("a.ptx", {.diagnostics = {{.message = "it is empty"}}}),
            "a.ptx: error: it is empty");
  EXPECT_EQ(FormatRefusal("a.ptx", {.kernels_translated = 2}), "");
}

TEST(Diagnostics, KeepControlCharactersFromTheTerminal) {
  const Diagnostic odd{.message = "a\rb", .excerpt = "x", .excerpt_column = 4000000000};
  EXPECT_EQ(FormatDiagnostics("é\x1b[2J\n", {&odd, 1}, "k\a"),
            "é\\x1b[2J\\x0a: error: a\\x0db (kernel 'k\\x07')\n  x\n   ^");
}

}  // namespace
}  // namespace ptxd::client
