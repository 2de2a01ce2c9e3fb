// ptxd-compiler: what the loader module starts in place of nvcc, ptxas and nvlink. It runs the real
// one, with the same input, output and exit status, and sees to it that what it makes holds PTX.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "client/common/posix.h"
#include "client/compilers/command_line.h"
#include "client/compilers/hooks.h"
#include "client/compilers/sources.h"
#include "client/fatbin/linkage.h"
#include "client/fatbin/scan.h"
#include "client/loader/library_name.h"

namespace ptxd::compilers {
namespace {

// Set for the tools that nvcc runs when its cubins go into something else, which has its own PTX.
constexpr char kPlainVariable[] = "PTXD_PLAIN_CUBINS";

struct Command {
  std::string program;
  // With the name that it was called by.
  std::vector<std::string> arguments;
};

[[noreturn]] void Fail(std::string_view action, const std::string& file, int error) {
  std::fprintf(stderr, "ptxd: %s\n",
               SystemError(client::ErrorKind::kRefused, action, file, error).message.c_str());
  std::_Exit(1);
}

[[noreturn]] void Become(Command command) {
  setenv(std::string(kRealVariable).c_str(), std::to_string(getpid()).c_str(), 1);
  std::vector<char*> words(command.arguments.size() + 1);
  std::ranges::transform(command.arguments, words.begin(), [](auto& word) { return word.data(); });
  execv(command.program.c_str(), words.data());
  Fail("cannot run", command.program, errno);
}

pid_t Start(const Command& command, int output = STDOUT_FILENO) {
  // If the caller ignored it, there would be no status to wait for.
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child < 0) Fail("cannot run", command.program, errno);
  if (child > 0) return child;
  // A caller that gives up knows only this process to kill.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(output, STDOUT_FILENO);
  Become(command);
}

// Returns if the child succeeded, and else ends as it did.
void Finish(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status)) {
    std::signal(WTERMSIG(status), SIG_DFL);
    std::raise(WTERMSIG(status));
  }
  if (status != 0) std::_Exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

// Triton and PyCUDA put this text into their keys, which keeps our entries apart even in a folder
// that the program chooses. Those who parse it want the later lines.
void PrintVersion(const Command& command) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) Fail("cannot run", command.program, errno);
  const pid_t child = Start(command, ends[1]);
  close(ends[1]);
  std::string text;
  char chunk[512];
  for (ssize_t count = 0; (count = read(ends[0], chunk, sizeof chunk)) > 0;) {
    text.append(chunk, count);
  }
  if (const size_t end = text.find('\n'); end != text.npos) text.insert(end, " (under ptxd)");
  client::WriteAll(STDOUT_FILENO, text);
  Finish(child);
}

[[noreturn]] void RunNvcc(Command command, const CommandLine& line) {
  if (line.Has("-cubin", "--cubin")) {
    unsetenv(kPlainVariable);
  } else {
    setenv(kPlainVariable, "1", 1);
  }
  if (const auto capability = fatbin::ComputeCapability(); capability.ok()) {
    const std::vector<std::string> more = OptionsForPtx(line, *capability);
    command.arguments.insert(command.arguments.begin() + 1, more.begin(), more.end());
  }
  Become(std::move(command));
}

// For ptxas and nvlink.
void MakeCubin(const Command& command, const CommandLine& line, const char* default_output) {
  Sources sources;
  for (const std::string& text : line.Values("-ias", "--input-as-string")) sources.Add("", text);
  for (const std::string& path : line.Operands()) {
    const fatbin::Mapping input(path);
    // With part of the code missing, the cubin is better refused for having no PTX.
    if (!sources.Add(path, input.bytes()) && fatbin::IsBinary(input.bytes())) Become(command);
  }
  Finish(Start(command));

  const std::vector<std::string> outputs = line.Values("-o", "--output-file");
  const std::string output = outputs.empty() ? default_output : outputs.back();
  const fatbin::Mapping cubin(output);
  const std::string image = sources.AddTo(cubin.bytes());
  if (image.size() == cubin.bytes().size()) return;
  // In place, since the caller may hold the file open.
  const client::Fd file(open(output.c_str(), O_WRONLY | O_CLOEXEC));
  if (const int error = file ? client::WriteAll(file.get(), image) : errno) {
    Fail("cannot write", output, error);
  }
}

void Main(const Command& command) {
  const CommandLine line({command.arguments.begin() + 1, command.arguments.end()});
  const std::string_view tool = loader::FileName(command.program);
  if (line.Has("-V", "--version")) return PrintVersion(command);
  if (tool == "nvcc") RunNvcc(command, line);
  if (std::getenv(kPlainVariable) != nullptr || line.Has("-h", "--help")) Become(command);
  MakeCubin(command, line, tool == "nvlink" ? "" : "elf.o");
}

}  // namespace
}  // namespace ptxd::compilers

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fputs("ptxd-compiler is started by ptxctl run, and not by hand\n", stderr);
    return 2;
  }
  ptxd::compilers::Main({argv[1], {argv + 2, argv + argc}});
}
