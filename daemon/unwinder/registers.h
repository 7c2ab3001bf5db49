#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tegraprof::registers {

// Which of perf's registers are sampled, and DWARF's number for each of them in turn.
#if defined(__aarch64__)
inline constexpr uint64_t kPerfMask = (uint64_t{1} << 33) - 1;
inline constexpr auto kDwarfNumbers = [] {
  std::array<uint8_t, 33> numbers{};
  for (size_t index = 0; index < numbers.size(); ++index) numbers[index] = index;
  return numbers;
}();
inline constexpr size_t kFrame = 29;
inline constexpr size_t kLink = 30;
inline constexpr size_t kStack = 31;
inline constexpr size_t kProgram = 32;
// Above these bits a return address may carry a signature.
inline constexpr uint64_t kAddressMask = (uint64_t{1} << 48) - 1;
#else
inline constexpr uint64_t kPerfMask = 0xFF01FF;
inline constexpr std::array<uint8_t, 17> kDwarfNumbers{0, 3, 2,  1,  4,  5,  6,  7, 16,
                                                       8, 9, 10, 11, 12, 13, 14, 15};
inline constexpr size_t kFrame = 6;
inline constexpr size_t kStack = 7;
inline constexpr size_t kProgram = 16;
inline constexpr uint64_t kAddressMask = UINT64_MAX;
#endif

// By DWARF's numbers.
using Values = std::array<uint64_t, kDwarfNumbers.size()>;

}  // namespace tegraprof::registers
