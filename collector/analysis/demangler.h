#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

namespace tegraprof {

class Demangler {
 public:
  // Anything but a mangled C++ name comes back as it is. The result lasts until the next call.
  std::string_view Demangle(std::string_view name);

 private:
  static constexpr size_t kCacheBytes = size_t{8} << 20;

  std::unordered_map<std::string, std::string> cache_;
  size_t cached_bytes_ = 0;
  std::string mangled_;
};

}  // namespace tegraprof
