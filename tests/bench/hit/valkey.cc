#include "tests/bench/hit/valkey.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <format>
#include <memory>
#include <stdexcept>

namespace ptxd::test {
namespace {

void Require(bool condition, const std::string& failure) {
  if (!condition) throw std::runtime_error("Valkey: " + failure);
}

class Socket {
 public:
  // `attach` is bind or connect.
  Socket(decltype(connect) attach, uint16_t port) {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    Require(attach(file_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
            "cannot use a port on loopback");
  }
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(file_); }

  uint16_t port() const {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    getsockname(file_, reinterpret_cast<sockaddr*>(&address), &size);
    return ntohs(address.sin_port);
  }

  // The reply must begin with `start`, and have `rest` bytes more.
  void Ask(std::string_view command, std::string_view start, size_t rest) {
    Require(send(file_, command.data(), command.size(), MSG_NOSIGNAL) == std::ssize(command),
            "cannot send");
    reply_.resize(start.size() + rest);
    for (size_t filled = 0; filled < reply_.size();) {
      const ssize_t count = recv(file_, &reply_[filled], reply_.size() - filled, 0);
      filled += count;
      if (count <= 0 || !reply_.starts_with(start.substr(0, filled))) {
        throw std::runtime_error("Valkey: a wrong reply");
      }
    }
  }

 private:
  const int file_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string reply_;
};

}  // namespace

// Valkey cannot pick a free port itself.
Valkey::Valkey(const std::string& program)
    : port_(Socket(bind, 0).port()),
      process_({program, "--bind", "127.0.0.1", "--port", std::to_string(port_), "--save", "",
                "--dir", folder_.path()}) {
  const auto is_ready = [&] { return process_.out().find("Ready to accept") != std::string::npos; };
  Eventually([&] { return is_ready() || !process_.IsRunning(); });
  Require(is_ready(), "did not start: " + process_.out() + process_.err());
}

Server Valkey::Serve(std::string_view value) const {
  const std::string length = std::format("${}\r\n", value.size());
  Socket(connect, port_)
      .Ask(std::format("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n{}{}\r\n", length, value), "+OK\r\n", 0);
  return {process_.pid(), [port = port_, length, rest = value.size() + 2] {
            return [=, socket = std::make_shared<Socket>(connect, port)] {
              socket->Ask("*2\r\n$3\r\nGET\r\n$1\r\nk\r\n", length, rest);
            };
          }};
}

}  // namespace ptxd::test
