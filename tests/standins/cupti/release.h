// The releases of CUPTI, by what cuptiGetVersion returns.

#ifndef TESTS_STANDINS_CUPTI_RELEASE_H_
#define TESTS_STANDINS_CUPTI_RELEASE_H_

#include <cstdint>

namespace standin {

inline constexpr uint32_t kCupti102 = 12;
inline constexpr uint32_t kCupti114 = 14;
inline constexpr uint32_t kCupti116 = 16;
inline constexpr uint32_t kCupti117 = 17;
inline constexpr uint32_t kCupti118 = 18;
inline constexpr uint32_t kCupti122 = 20;
inline constexpr uint32_t kCupti126 = 24;
inline constexpr uint32_t kCupti130 = 130000;
inline constexpr uint32_t kCupti130Update1 = 130001;

// The release that this library plays.
uint32_t Release();

}  // namespace standin

#endif  // TESTS_STANDINS_CUPTI_RELEASE_H_
