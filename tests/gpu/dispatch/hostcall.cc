#include "tests/gpu/dispatch/hostcall.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "tests/gpu/machine/fault.h"
#include "tests/gpu/machine/wave.h"

namespace ptxd::test_gpu {
namespace {

// The device does not check that a packet is free, so there is one for every resident wave.
constexpr u64 kPackets = kComputeUnits * kThreadsPerComputeUnit / 32;

enum Service { kPrint = 2, kDeviceMemory = 3 };

// A message's words, taken from the front.
class Words {
 public:
  explicit Words(std::span<const u64> words) : words_(words) {}

  bool empty() const { return words_.empty(); }
  u64 Number() {
    const u64 word = empty() ? 0 : words_.front();
    Skip(1);
    return word;
  }
  std::string Text() {
    const char* start = reinterpret_cast<const char*>(words_.data());
    std::string text(start, std::find(start, start + words_.size_bytes(), '\0'));
    Skip(text.size() / 8 + 1);
    return text;
  }

 private:
  void Skip(size_t count) { words_ = words_.subspan(std::min(count, words_.size())); }

  std::span<const u64> words_;
};

template <typename T>
std::string Formatted(const std::string& conversion, T value) {
  std::string text(std::max(std::snprintf(nullptr, 0, conversion.c_str(), value), 0), '\0');
  std::snprintf(text.data(), text.size() + 1, conversion.c_str(), value);
  return text;
}

// As in HIP, the text ends at a conversion that lacks its argument.
std::string Format(Words words) {
  const std::string format = words.Text();
  std::string text;
  for (size_t at = 0;;) {
    const size_t start = format.find('%', at);
    text.append(format, at, start - at);
    if (start == format.npos) return text;
    const size_t last = format.find_first_of("diouxXfFeEgGaAcspn%", start + 1);
    if (last == format.npos || (format[last] != '%' && words.empty())) return text;
    at = last + 1;
    std::string conversion;
    for (const char c : format.substr(start, last - start)) {
      if (c == '*') {
        const i32 number = words.Number();
        if (number < 0 && conversion.ends_with('.')) {
          conversion.pop_back();
        } else {
          conversion += std::to_string(number);
        }
      } else if (std::string_view("%-+ #0123456789.hlzjt").find(c) != std::string_view::npos) {
        conversion += c;
      }
    }
    const char kind = format[last];
    conversion += kind;
    if (kind == '%') {
      text += kind;
    } else if (kind == 's') {
      text += Formatted(conversion, words.Text().c_str());
    } else if (std::strchr("fFeEgGaA", kind) != nullptr) {
      text += Formatted(conversion, FromBits<double>(words.Number()));
    } else if (const u64 number = words.Number(); kind != 'n') {
      text += Formatted(conversion, number);
    }
  }
}

}  // namespace

// The stacks hold a packet's index in their low bits and a tag above it. 0 is the empty stack.
struct Hostcalls::Buffer {
  struct Header {
    u64 next;
    u64 lanes;
    u32 service;
    u32 waiting;
  };

  u64 headers_address;
  u64 payloads_address;
  u64 doorbell_address;
  u64 free_stack;
  u64 ready_stack;
  u64 index_mask;

  u64 doorbell[8];  // A signal without a mailbox, which raises no interrupt.
  Header headers[kPackets];
  u64 payloads[kPackets][kMaxLanes][8];
};

Hostcalls::Hostcalls(AddressSpace& space, Heap& heap, int device)
    : heap_(heap),
      mapping_(space.Allocate({.size = sizeof(Buffer), .device = device}, AddressSpace::kZeros)),
      buffer_(*PointerTo<Buffer>(mapping_->base)) {
  buffer_.headers_address = AddressOf(buffer_.headers);
  buffer_.payloads_address = AddressOf(buffer_.payloads);
  buffer_.doorbell_address = AddressOf(buffer_.doorbell);
  buffer_.index_mask = kPackets - 1;
  for (u64 i = 0; i < kPackets; ++i) {
    buffer_.headers[i].next = std::exchange(buffer_.free_stack, kPackets + i);
  }
}

bool Hostcalls::Serve() {
  std::vector<u64> ready;
  for (u64 top = std::exchange(buffer_.ready_stack, 0); top != 0 && ready.size() < kPackets;) {
    top = buffer_.headers[ready.emplace_back(top % kPackets)].next;
  }
  std::ranges::reverse(ready);
  for (const u64 index : ready) {
    Buffer::Header& header = buffer_.headers[index];
    if (header.service != kPrint && header.service != kDeviceMemory) {
      throw Fault(Fault::kTrap, "unknown hostcall service " + std::to_string(header.service));
    }
    ForEachLane(header.lanes, [&](int lane) {
      u64* payload = buffer_.payloads[index][lane];
      header.service == kPrint ? AppendToMessage(payload) : RequestMemory(payload);
    });
    header.waiting = 0;
  }
  return !ready.empty();
}

// The first word has flags, the number of words that follow, and the message's number.
void Hostcalls::AppendToMessage(u64* payload) {
  constexpr u64 kBegins = 1;
  constexpr u64 kEnds = 2;
  if (payload[0] & kBegins) {
    payload[0] = (payload[0] & 0xff & ~kBegins) | ++last_message_ << 8;
    messages_.try_emplace(last_message_);
  }
  const auto message = messages_.find(payload[0] >> 8);
  if (message == messages_.end()) throw Fault(Fault::kTrap, "a printf message was never begun");
  message->second.insert(message->second.end(), payload + 1, payload + 1 + Field(payload[0], 5, 3));
  if (!(payload[0] & kEnds)) return;

  Words words(message->second);
  FILE* stream = words.Number() & 1 ? stderr : stdout;
  const std::string text = Format(words);
  payload[0] = std::fwrite(text.data(), 1, text.size(), stream);
  std::fflush(stream);
  messages_.erase(message);
}

void Hostcalls::RequestMemory(u64* payload) {
  if (payload[0] == 0) {
    payload[0] = heap_.Allocate(payload[1]);
  } else if (!heap_.Free(payload[0])) {
    throw Fault(Fault::kAddress, Hex(payload[0]) + " is freed but was not allocated");
  }
}

}  // namespace ptxd::test_gpu
