#include "client/common/helper_protocol.h"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace ptxd::client {
namespace {

// One byte, with room for one descriptor.
struct Packet {
  char byte = 0;
  iovec data{.iov_base = &byte, .iov_len = 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
};

bool SendAll(int socket, const void* bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        send(socket, static_cast<const char*>(bytes) + done, size - done, MSG_NOSIGNAL));
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

bool ReceiveAll(int socket, void* bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        recv(socket, static_cast<char*>(bytes) + done, size - done, MSG_WAITALL));
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

}  // namespace

bool SendDescriptor(int socket, int descriptor) {
  Packet packet;
  cmsghdr* rights = CMSG_FIRSTHDR(&packet.header);
  rights->cmsg_len = CMSG_LEN(sizeof descriptor);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  return TEMP_FAILURE_RETRY(sendmsg(socket, &packet.header, MSG_NOSIGNAL)) == 1;
}

std::optional<Fd> ReceiveDescriptor(int socket) {
  Packet packet;
  if (TEMP_FAILURE_RETRY(recvmsg(socket, &packet.header, MSG_CMSG_CLOEXEC)) != 1) {
    return std::nullopt;
  }
  int descriptor = -1;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&packet.header)) {
    std::memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
  }
  return Fd(descriptor);
}

bool SendFrame(int socket, std::string_view bytes) {
  const uint64_t size = bytes.size();
  return SendAll(socket, &size, sizeof size) && SendAll(socket, bytes.data(), size);
}

std::optional<std::string> ReceiveFrame(int socket) {
  uint64_t size = 0;
  if (!ReceiveAll(socket, &size, sizeof size)) return std::nullopt;
  std::string bytes(size, '\0');
  if (!ReceiveAll(socket, bytes.data(), size)) return std::nullopt;
  return bytes;
}

}  // namespace ptxd::client
