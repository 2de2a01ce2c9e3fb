#include "tests/gpu/hip/shared_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <string>

#include "tests/gpu/hip/runtime.h"

namespace ptxd::test_gpu {
namespace {

struct Name {
  i64 process, descriptor;
  // The descriptor's number may have been used again.
  u64 inode;
  u64 unused[5];
};

std::shared_ptr<SharedFile> Own(int descriptor) {
  return descriptor >= 0 ? std::make_shared<SharedFile>(descriptor) : nullptr;
}

void* MapOrDie(void* address, u64 bytes, int protection, int flags, int descriptor) {
  void* start = mmap(address, bytes, protection, flags | (address ? MAP_FIXED : 0), descriptor, 0);
  if (start == MAP_FAILED) Die("cannot map " + std::to_string(bytes) + " bytes");
  return start;
}

}  // namespace

std::shared_ptr<SharedFile> SharedFile::Create(u64 size) {
  const int descriptor = memfd_create("ptxd-test-gpu", MFD_CLOEXEC);
  const bool sized = ftruncate(descriptor, size) == 0;
  std::shared_ptr<SharedFile> file = Own(descriptor);
  return sized ? file : nullptr;
}

std::shared_ptr<SharedFile> SharedFile::Duplicate(int descriptor) {
  std::shared_ptr<SharedFile> file = Own(fcntl(descriptor, F_DUPFD_CLOEXEC, 0));
  return file && file->size_ != 0 ? file : nullptr;
}

std::shared_ptr<SharedFile> SharedFile::Open(const IpcHandle& handle) {
  const auto name = std::bit_cast<Name>(handle);
  const std::string path =
      "/proc/" + std::to_string(name.process) + "/fd/" + std::to_string(name.descriptor);
  std::shared_ptr<SharedFile> file = Own(open(path.c_str(), O_RDWR | O_CLOEXEC));
  return file && file->inode_ == name.inode ? file : nullptr;
}

SharedFile::SharedFile(int descriptor) : descriptor_(descriptor) {
  struct stat status{};
  fstat(descriptor, &status);
  size_ = status.st_size;
  inode_ = status.st_ino;
}

SharedFile::~SharedFile() { close(descriptor_); }

IpcHandle SharedFile::handle() const {
  return std::bit_cast<IpcHandle>(Name{getpid(), descriptor_, inode_});
}

bool SharedFile::IsOfThisProcess(const IpcHandle& handle) {
  return std::bit_cast<Name>(handle).process == getpid();
}

void SharedFile::MapAt(void* address, u64 bytes) const {
  MapOrDie(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_);
}

std::shared_ptr<u8> SharedFile::Map() const {
  void* start = MapOrDie(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_);
  return {static_cast<u8*>(start), [size = size_](u8* mapped) { munmap(mapped, size); }};
}

void MapPrivatePages(void* address, u64 bytes, bool accessible) {
  MapOrDie(address, bytes, accessible ? PROT_READ | PROT_WRITE : PROT_NONE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
}

}  // namespace ptxd::test_gpu
