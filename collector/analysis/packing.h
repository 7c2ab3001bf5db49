#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

// Records as bytes, for this process to read back. Never for input, which is not checked here.
namespace tegraprof {

template <typename Value>
void Pack(std::string& bytes, const Value& value) {
  static_assert(std::is_trivially_copyable_v<Value>);
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <typename Value>
Value Unpack(std::string_view& bytes) {
  Value value{};
  std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

inline void PackText(std::string& bytes, std::string_view text) {
  Pack(bytes, static_cast<uint32_t>(text.size()));
  bytes += text;
}

inline std::string_view UnpackText(std::string_view& bytes) {
  const auto size = Unpack<uint32_t>(bytes);
  const std::string_view text = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return text;
}

}  // namespace tegraprof
