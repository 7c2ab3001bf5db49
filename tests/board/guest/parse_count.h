#ifndef TESTS_BOARD_GUEST_PARSE_COUNT_H_
#define TESTS_BOARD_GUEST_PARSE_COUNT_H_

#include <charconv>
#include <optional>
#include <string_view>

namespace tegraprof::board {

// A positive decimal number, or nothing.
inline std::optional<int> ParseCount(std::string_view text) {
  int count = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count <= 0) return std::nullopt;
  return count;
}

}  // namespace tegraprof::board

#endif  // TESTS_BOARD_GUEST_PARSE_COUNT_H_
