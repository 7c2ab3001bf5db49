#include "collector/analysis/event_record.h"

namespace tegraprof {
namespace {

enum class ArgType : uint8_t { kSigned, kUnsigned, kReal, kText };

void PackValue(std::string& bytes, int64_t value) {
  Pack(bytes, ArgType::kSigned);
  Pack(bytes, value);
}

void PackValue(std::string& bytes, uint64_t value) {
  Pack(bytes, ArgType::kUnsigned);
  Pack(bytes, value);
}

void PackValue(std::string& bytes, double value) {
  Pack(bytes, ArgType::kReal);
  Pack(bytes, value);
}

void PackValue(std::string& bytes, std::string_view value) {
  Pack(bytes, ArgType::kText);
  PackText(bytes, value);
}

void PackArgs(std::string& bytes, std::span<const Arg> args) {
  const size_t size_at = bytes.size();
  Pack(bytes, uint32_t{0});
  for (const Arg& arg : args) {
    PackText(bytes, arg.key);
    std::visit([&](auto value) { PackValue(bytes, value); }, arg.value);
  }
  const auto size = static_cast<uint32_t>(bytes.size() - size_at - sizeof(uint32_t));
  std::memcpy(&bytes[size_at], &size, sizeof size);
}

}  // namespace

Arg PackedArgs::UnpackArg(std::string_view& bytes) {
  const std::string_view key = UnpackText(bytes);
  const auto type = Unpack<ArgType>(bytes);
  if (type == ArgType::kSigned) return {key, Unpack<int64_t>(bytes)};
  if (type == ArgType::kUnsigned) return {key, Unpack<uint64_t>(bytes)};
  if (type == ArgType::kReal) return {key, Unpack<double>(bytes)};
  return {key, UnpackText(bytes)};
}

void PackEvent(std::string& bytes, uint32_t track, const Event& event) {
  bytes.clear();
  Pack(bytes, track);
  Pack(bytes, event.kind);
  if (HasDuration(event.kind)) Pack(bytes, event.duration);
  if (event.kind == EventKind::kCounter) Pack(bytes, event.value);
  PackText(bytes, event.name);
  PackArgs(bytes, event.args);
  for (const Link& link : event.links) {
    Pack(bytes, link.kind);
    PackText(bytes, link.space);
    Pack(bytes, link.scope);
    Pack(bytes, link.value);
  }
}

EventRecord UnpackEvent(const EventOrder& order, std::string_view bytes) {
  EventRecord record{.start = order.start, .end = order.start};
  record.track = Unpack<uint32_t>(bytes);
  record.kind = Unpack<EventKind>(bytes);
  if (HasDuration(record.kind)) record.end += Unpack<Nanos>(bytes);
  if (record.kind == EventKind::kCounter) record.value = Unpack<double>(bytes);
  record.name = UnpackText(bytes);
  record.args = PackedArgs(UnpackText(bytes));
  record.links = bytes;
  return record;
}

Link UnpackLink(std::string_view& links) {
  return {Unpack<LinkKind>(links), UnpackText(links), Unpack<uint64_t>(links),
          Unpack<uint64_t>(links)};
}

}  // namespace tegraprof
