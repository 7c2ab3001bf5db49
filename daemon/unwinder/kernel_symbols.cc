#include "daemon/unwinder/kernel_symbols.h"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <memory>

namespace tegraprof {
namespace {

// The list gives no sizes.
constexpr uint64_t kLongestFunction = 64 << 10;

}  // namespace

// "ffffffff81000000 T name\t[module]\n"
void KernelSymbols::AddLine(std::string_view line) {
  uint64_t address = 0;
  line.remove_prefix(std::from_chars(line.data(), line.data() + line.size(), address, 16).ptr -
                     line.data());
  if (address == 0 || line.size() < 4 ||
      std::string_view("tTwW").find(line[1]) == std::string_view::npos)
    return;
  line.remove_prefix(3);
  functions_.emplace_back(address, names_.size());
  names_.append(line.substr(0, std::min(line.find('\t'), line.size() - 1))).push_back('\0');
}

void KernelSymbols::Read() {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(fdopen(unread_.Release(), "r"), &std::fclose);
  char line[1024];
  while (file && std::fgets(line, sizeof line, file.get())) AddLine(line);
  std::sort(functions_.begin(), functions_.end());
}

std::string_view KernelSymbols::At(uint64_t address) {
  if (unread_) Read();
  const auto after = std::partition_point(functions_.begin(), functions_.end(),
                                          [&](const auto& each) { return each.first <= address; });
  if (after == functions_.begin() || address - after[-1].first > kLongestFunction) return {};
  return names_.c_str() + after[-1].second;
}

}  // namespace tegraprof
