// Copies and fills.
#include <algorithm>
#include <cstring>
#include <optional>

#include "tests/gpu/hip/capture.h"
#include "tests/gpu/hip/commands.h"
#include "tests/gpu/hip/memory.h"

namespace ptxd::test_gpu {
namespace {

u8* RowOf(const CopyNode::Side& side, size_t y, size_t z) {
  return static_cast<u8*>(side.start) + ((side.z + z) * side.rows + side.y + y) * side.pitch +
         side.x;
}

// Only a copy of one row may run from one mapping into the next.
bool HasRoom(const CopyNode::Side& side, const CopyNode& copy, bool may_straddle) {
  if (side.start == nullptr || side.array != nullptr) return false;
  const u64 end = AddressOf(RowOf(side, copy.height - 1, copy.depth - 1)) + copy.width;
  std::optional<Region> region = RegionAt(side.start);
  if (!region) return true;
  for (; region; region = RegionAt(PointerTo(region->base + region->size))) {
    if (region->kind == Region::kMapped && region->grants->readers == 0) {
      Die("a copy reaches mapped memory that no device was given access to");
    }
    if (end - region->base <= region->size) return true;
    if (!may_straddle || region->kind != Region::kMapped) break;
  }
  return false;
}

Error Nothing(Stream&) { return Error::kSuccess; }

Error MakeCopy(const CopyNode& copy, bool may_straddle, Command* command) {
  if (copy.width == 0 || copy.height == 0 || copy.depth == 0) return Give(command, Nothing);
  if (copy.width > copy.to.pitch || copy.width > copy.from.pitch) return Error::kInvalidPitch;
  if (!HasRoom(copy.to, copy, may_straddle) || !HasRoom(copy.from, copy, may_straddle)) {
    return Error::kInvalidValue;
  }
  // As in HIP, a copy is asynchronous only if it knows the memory at both ends.
  const bool pageable = !RegionAt(copy.to.start) || !RegionAt(copy.from.start);
  return Give(command, [=](Stream& stream) {
    const Queue::Ticket ticket = stream.Push([=] {
      for (size_t z = 0; z < copy.depth; ++z) {
        for (size_t y = 0; y < copy.height; ++y) {
          std::memmove(RowOf(copy.to, y, z), RowOf(copy.from, y, z), copy.width);
        }
      }
    });
    if (pageable) Queue::Wait(ticket);
    return Error::kSuccess;
  });
}

CopyNode Rows(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
              size_t height) {
  return {.from = {.start = const_cast<void*>(from), .pitch = from_pitch},
          .to = {.start = to, .pitch = to_pitch},
          .width = width,
          .height = height,
          .depth = 1};
}

Error Fill(void* address, unsigned element_size, unsigned value, size_t count, Stream* stream) {
  const FillNode fill = {address, element_size, 1, 0, value, count};
  return Submit(stream, [&](Command* command) { return MakeFill(fill, command); });
}

}  // namespace

Error MakeCopy(const CopyNode& node, Command* command) {
  return MakeCopy(node, /*may_straddle=*/false, command);
}

Error MakeCopy(void* to, const void* from, size_t size, Command* command) {
  return MakeCopy(Rows(to, size, from, size, size, 1), /*may_straddle=*/true, command);
}

// The rows have no gaps between them.
Error MakeFill(const FillNode& node, Command* command) {
  const size_t size = node.element_size, bytes = node.width * node.height * size;
  if (node.width == 0) return Give(command, Nothing);
  if ((size != 1 && size != 2 && size != 4) || node.width > kMemoryBytes ||
      !IsAllocated(node.start, bytes)) {
    return Error::kInvalidValue;
  }
  return Give(command, [=](Stream& stream) {
    stream.Push([=] {
      u8* start = static_cast<u8*>(node.start);
      // Each copy doubles what is filled.
      std::memcpy(start, &node.value, size);
      for (size_t done = size; done < bytes; done *= 2) {
        std::memcpy(start + done, start, std::min(done, bytes - done));
      }
    });
    return Error::kSuccess;
  });
}

Error hipMemcpyAsync(void* to, const void* from, size_t size, int /*kind*/, Stream* stream) {
  CheckAlive();
  return Submit(stream, [&](Command* command) { return MakeCopy(to, from, size, command); });
}

Error hipMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                       size_t height, int /*kind*/, Stream* stream) {
  CheckAlive();
  const CopyNode copy = Rows(to, to_pitch, from, from_pitch, width, height);
  return Submit(stream, [&](Command* command) { return MakeCopy(copy, command); });
}

Error hipMemsetD8Async(void* address, unsigned char value, size_t count, Stream* stream) {
  CheckAlive();
  return Fill(address, 1, value, count, stream);
}

Error hipMemsetD16Async(void* address, unsigned short value, size_t count, Stream* stream) {
  CheckAlive();
  return Fill(address, 2, value, count, stream);
}

Error hipMemsetD32Async(void* address, int value, size_t count, Stream* stream) {
  CheckAlive();
  return Fill(address, 4, value, count, stream);
}

// These two break every capture, whatever its mode and its stream.

Error hipMemcpy(void* to, const void* from, size_t size, int kind) {
  CheckAlive();
  if (BreakAllCaptures()) return Error::kCaptureImplicit;
  const Error error = hipMemcpyAsync(to, from, size, kind, nullptr);
  return error == Error::kSuccess ? hipStreamSynchronize(nullptr) : error;
}

Error hipMemset(void* address, int value, size_t size) {
  CheckAlive();
  return BreakAllCaptures() ? Error::kCaptureImplicit : Fill(address, 1, value, size, nullptr);
}

}  // namespace ptxd::test_gpu
