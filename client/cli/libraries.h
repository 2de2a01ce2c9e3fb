// How `ptxctl run` steers the dynamic loader, and which libraries a program then gets.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace ptxd::client {

// Variables and their values, in place of those in this process's environment.
std::vector<std::pair<std::string, std::string>> LoaderSettings(const std::string& root);

struct Library {
  std::string name;
  // Empty if the loader finds none.
  std::string path;
};

// Those that a program or library starts with under `run`. None of its code runs.
std::vector<Library> ListLibraries(const std::string& root, const std::string& file);

}  // namespace ptxd::client
