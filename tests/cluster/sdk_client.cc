// One SDK client for many requests. For each line `PTX_FILE TARGET hsaco|asm OUTPUT_FILE` of its
// input, it writes the result and prints `ok`. It ends at the first failure.
#include <fstream>
#include <iostream>
#include <sstream>
#include <string>

#include "client/sdk/ptxd.hpp"

int main() try {
  const ptxd::Client client;
  for (std::string input, target, format, output;
       std::cin >> input >> target >> format >> output;) {
    std::ostringstream ptx;
    ptx << std::ifstream(input).rdbuf();
    ptxd_translate_options options{};
    options.target = target.c_str();
    if (format == "asm") options.format = PTXD_FORMAT_ASM;
    const ptxd::Object object = client.Load(ptx.view(), input).Translate(options);
    std::ofstream(output).write(static_cast<const char*>(object->data), object->size);
    std::cout << "ok\n" << std::flush;
  }
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return 1;
}
