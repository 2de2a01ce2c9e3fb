#include "client/fatbin/scan.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "client/common/posix.h"
#include "client/fatbin/samples.h"

namespace ptxd::fatbin {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using enum Compression;

// A line for each module, and one for an error.
std::vector<std::string> List(const Bytes& bytes, uint32_t capability = 86) {
  std::vector<std::string> lines;
  const auto error = ForEachModule(bytes, capability, [&](const Module& module) {
    const auto text = module.parts.empty() ? NoPtx() : ReadPtx(bytes, module.parts);
    lines.push_back(module.label + " " + (text.ok() ? *text : "error: " + text.error().message));
  });
  if (error) lines.push_back("error: " + error->message);
  return lines;
}

std::vector<std::string> List(std::string_view file, uint32_t capability = 86) {
  return List(Bytes(file), capability);
}

TEST(Fatbin, GivesTheSameBytesHoweverTheyAreStored) {
  const std::string text = "\n\n.version 8.0" + std::string(1000, ' ') + "\n";
  for (const Compression compression : {kNone, kLz4, kZstd}) {
    EXPECT_THAT(List(MakeFatbin({{text, 80, compression}})), ElementsAre("#1 " + text));
  }
}

TEST(Fatbin, ChoosesTheNewestThatFitsOrElseTheOldest) {
  const std::string file = MakeFatbin({{.payload = MakeCubin(), .sm = 86, .cubin = true},
                                       {.payload = "90a", .sm = 90, .specific = true},
                                       {"80", 80},
                                       {"80 again", 80},
                                       {"90", 90},
                                       {"75", 75},
                                       {.payload = "100f", .sm = 100, .specific = true}});
  EXPECT_THAT(List(file, 52), ElementsAre("#1 75"));
  EXPECT_THAT(List(file, 75), ElementsAre("#1 75"));
  EXPECT_THAT(List(file, 89), ElementsAre("#1 80"));
  EXPECT_THAT(List(file, 90), ElementsAre("#1 90"));
  EXPECT_THAT(List(file, 120), ElementsAre("#1 100f"));
}

TEST(Fatbin, MachineCodeAloneSaysHowToRebuild) {
  const auto advice = ElementsAre(HasSubstr("code=compute_80"));
  EXPECT_THAT(List(MakeCubin()), advice);
  const std::string no_code = MakeElf({{".nv.info", ""}}, ET_EXEC, EM_CUDA);
  for (const Compression compression : {kNone, kLz4, kZstd}) {
    EXPECT_THAT(List(MakeFatbin({{MakeCubin(), 80, compression, true}})), advice);
    EXPECT_THAT(List(MakeFatbin({{no_code, 80, compression, true}})), IsEmpty());
  }
}

TEST(Fatbin, ASizeIsRefusedBeforeItTakesMemory) {
  const auto with_size = [](uint64_t size) {
    std::string file = MakeFatbin({{"text", 80, kZstd}});
    std::memcpy(&file[16 + 56], &size, sizeof size);
    return List(file);
  };
  EXPECT_THAT(with_size((512 << 20) + 1), ElementsAre(HasSubstr("limit of 512 MiB")));
  EXPECT_THAT(with_size(512 << 20), ElementsAre(HasSubstr("sizes disagree")));
  EXPECT_THAT(with_size(4), ElementsAre(HasSubstr("does not decompress")));
  EXPECT_THAT(with_size(6), ElementsAre(HasSubstr("does not decompress")));
}

TEST(Fatbin, ABombStopsAtItsDeclaredSizeAndPartsShareTheLimit) {
  for (const Compression compression : {kLz4, kZstd}) {
    const auto declaring = [&](uint64_t size) {
      std::string file = MakeFatbin({{std::string(4 << 20, ' '), 80, compression}});
      std::memcpy(&file[16 + 56], &size, sizeof size);
      return file;
    };
    EXPECT_THAT(List(declaring(1 << 20)), ElementsAre(HasSubstr("does not decompress")));
    EXPECT_THAT(List(declaring(UINT64_MAX)), ElementsAre(HasSubstr("limit of 512 MiB")));
    const std::string part = declaring(300 << 20);
    EXPECT_THAT(List(MakeElf({{"__nv_relfatbin", part + part}})),
                ElementsAre(HasSubstr("limit of 512 MiB")));
  }
}

TEST(Fatbin, TheCapabilityIsASetting) {
  const auto read = [](const char* text) {
    setenv("PTXD_COMPUTE_CAPABILITY", text, 1);
    const auto capability = ComputeCapability();
    return capability.ok() ? *capability : 0;
  };
  EXPECT_EQ(read("12.0"), 120U);
  EXPECT_EQ(read("7.5"), 75U);
  for (const char* wrong : {"86", "8.", "8.60", "0.1", "-8.6", " 8.6", "100.0", "8.6 "}) {
    EXPECT_EQ(read(wrong), 0U) << wrong;
  }
  EXPECT_EQ(read(""), 86U);
}

TEST(Scan, ReadsLibrariesAndArchives) {
  const std::string run = MakeFatbin({{"a"}}) + std::string(1000, '\0') + MakeFatbin({{"b"}});
  const NamedBytes sections = {{".rodata", MakeFatbin({{"not ours"}})}, {".nv_fatbin", run}};
  EXPECT_THAT(List(MakeElf(sections)), ElementsAre("#1 a", "#2 b"));
  EXPECT_THAT(List(MakeArchive({{"odd.txt", "odd"},
                                {"a_rather_long_name.o", MakeElf(sections, ET_REL)},
                                {"c.o", MakeElf({{".nv_fatbin", MakeFatbin({{"c"}})}}, ET_REL)}})),
              ElementsAre("(a_rather_long_name.o)#1 a", "(a_rather_long_name.o)#2 b", "(c.o)#1 c"));
  EXPECT_THAT(List("!<thin>\n"), ElementsAre(HasSubstr("thin archive")));
  for (const std::string& other : {std::string(), std::string("text"), MakeElf({})}) {
    EXPECT_THAT(List(other), IsEmpty());
  }
}

TEST(Scan, RelocatableCodeIsOneModuleOnceLinked) {
  const std::string parts = MakeFatbin({{"a"}}) + MakeFatbin({{"b\n", 80, kLz4}});
  EXPECT_THAT(List(MakeElf({{"__nv_relfatbin", parts}}, ET_REL)), ElementsAre("#1 a", "#2 b\n"));
  const std::string linked = MakeFatbin({{.payload = MakeCubin(), .cubin = true}});
  EXPECT_THAT(List(MakeElf({{".nv_fatbin", linked}, {"__nv_relfatbin", parts}})),
              ElementsAre("#1 .ptxd_link \"<object 1>\"\na\n.ptxd_link \"<object 2>\"\nb\n"));
}

TEST(Scan, EveryTruncationIsAnError) {
  const std::string fatbin = MakeFatbin({{"a", 75, kZstd}, {"b", 80, kLz4}});
  for (const std::string& file : {fatbin, MakeElf({{".nv_fatbin", fatbin}})}) {
    for (size_t size = 4; size < file.size(); ++size) {
      const std::string cut = file.substr(0, size);
      ASSERT_THAT(List(cut), ElementsAre(HasSubstr("is truncated"))) << size;
      const std::string archive = MakeArchive({{"k.o", cut}});
      ASSERT_THAT(List(archive), ElementsAre(HasSubstr("in k.o, the "))) << size;
      ASSERT_THAT(List(archive.substr(0, archive.size() - 2)),
                  ElementsAre("error: the archive is truncated"));
    }
  }
}

TEST(Scan, AFileThatShrinksIsAnError) {
  const std::string file = MakeElf({{".nv_fatbin", MakeFatbin({{"a", 80, kZstd}})}});
  const client::Fd fd(memfd_create("library", MFD_CLOEXEC));
  ASSERT_EQ(write(fd.get(), file.data(), file.size()), std::ssize(file));
  const Bytes bytes(fd.get(), file.size());
  EXPECT_THAT(List(bytes), ElementsAre("#1 a"));
  ASSERT_EQ(ftruncate(fd.get(), 100), 0);
  EXPECT_THAT(List(bytes), ElementsAre("error: the file is truncated"));
}

TEST(Scan, MutatedFilesAreReadOrRefused) {
  const std::vector<std::string> seeds = MakeSeeds();
  std::mt19937_64 random(1);
  int refused = 0;
  constexpr int kRounds = 40000;
  for (int round = 0; round < kRounds; ++round) {
    std::string file = seeds[round % seeds.size()];
    for (uint64_t edits = 1 + random() % 4; edits > 0; --edits) {
      const uint64_t values[] = {0, random(), random() % file.size(), 0 - random() % 128};
      const size_t width = size_t{1} << random() % 4;
      std::memcpy(&file[random() % (file.size() / width) * width], &values[random() % 4], width);
    }
    const Bytes bytes(file);
    const auto error = ForEachModule(bytes, 86, [&](const Module& module) {
      for (const Entry& part : module.parts) {
        ASSERT_TRUE(bytes.all().Holds(part.stored.offset, part.stored.size)) << round;
      }
      const auto text = ReadPtx(bytes, module.parts);
      ASSERT_TRUE(text.ok() ? !text->ends_with('\0') : !text.error().message.empty()) << round;
    });
    refused += error.has_value();
  }
  EXPECT_GT(refused, kRounds / 10);
  EXPECT_LT(refused, kRounds * 9 / 10);
}

}  // namespace
}  // namespace ptxd::fatbin
