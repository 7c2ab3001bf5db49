#include "collector/analysis/demangler.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "base/text.h"

namespace tegraprof {

std::string_view Demangler::Demangle(std::string_view name) {
  // Without this, a kernel named "f" would be taken for the type float.
  if (!name.starts_with("_Z")) return name;
  mangled_ = name;
  if (const auto known = cache_.find(mangled_); known != cache_.end()) return known->second;

  if (cached_bytes_ > kCacheBytes) {
    cache_.clear();
    cached_bytes_ = 0;
  }
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(mangled_.c_str(), nullptr, nullptr, nullptr), std::free);
  const auto entry = cache_.emplace(mangled_, plain ? ValidUtf8(plain.get()) : mangled_).first;
  cached_bytes_ += sizeof *entry + entry->first.size() + entry->second.size();
  return entry->second;
}

}  // namespace tegraprof
