#include "server/engine/frames.h"

#include <google/protobuf/io/coded_stream.h>

#include <utility>

#include "proto/wire.h"

namespace ptxd::server {

std::string EncodeFrames(std::string_view fingerprint, const Plan& plan, std::string_view output) {
  wire::Writer out;
  v1::TranslateResponse message;
  message.mutable_header()->set_fingerprint(fingerprint);
  message.mutable_header()->set_size(output.size());
  message.mutable_header()->set_kernels_translated(plan.kernels_translated);
  message.mutable_header()->set_effort(plan.effort);

  size_t filled = 0;
  const auto flush = [&] {
    out.PutBytes(message.SerializeAsString());
    message.Clear();
    filled = 0;
  };
  const auto make_room = [&](size_t size) {
    if (filled > 0 && filled + size > kChunkBytes) flush();
    filled += size;
  };
  for (const v1::Diagnostic& diagnostic : plan.diagnostics) {
    make_room(diagnostic.ByteSizeLong());
    *message.add_diagnostics() = diagnostic;
  }
  for (const v1::KernelFailure& failure : plan.failures) {
    make_room(failure.ByteSizeLong());
    *message.add_failures() = failure;
  }
  for (size_t offset = 0; offset < output.size(); offset += kChunkBytes) {
    const std::string_view chunk = output.substr(offset, kChunkBytes);
    make_room(chunk.size());
    message.set_data(chunk);
  }
  flush();
  return std::move(out).Finish();
}

std::vector<std::string_view> SplitFrames(std::string_view frames) {
  std::vector<std::string_view> messages;
  for (wire::Reader in(frames); !in.at_end();) messages.push_back(in.GetBytes());
  return messages;
}

// Protobuf writes fields in the order of their numbers: the header's tag, its length, the header.
v1::TranslateResponse::Header ReadHeader(std::string_view frames) {
  const std::string_view first = wire::Reader(frames).GetBytes();
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(first.data()),
                                            first.size());
  if (in.ReadTag() == 0) return {};
  [[maybe_unused]] const auto outer_limit = in.ReadLengthAndPushLimit();
  v1::TranslateResponse::Header header;
  if (!header.ParseFromCodedStream(&in)) header.Clear();
  return header;
}

std::string_view CachedSuffix() {
  static const std::string& suffix = *[] {
    v1::TranslateResponse message;
    message.mutable_header()->set_cached(true);
    return new std::string(message.SerializeAsString());
  }();
  return suffix;
}

}  // namespace ptxd::server
