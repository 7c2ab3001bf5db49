#pragma once

#include <cstdint>
#include <vector>

namespace tegraprof::probe {

// One thread's pushed ranges, of all domains. It is kept while dormant too, so that a pop always
// names its own push, wherever a capture began and whatever was lost.
class RangeStack {
 public:
  static constexpr size_t kMaxDepth = 4096;

  struct Range {
    uint32_t domain;
    uint32_t id;  // 0 if the push was not recorded.
    int depth;    // Within the domain, from 0; negative for a pop with no push.
  };

  // Null when too deep.
  Range* Push(uint32_t domain) {
    if (ranges_.size() == kMaxDepth) {
      ++too_deep_;
      return nullptr;
    }
    const auto outer = Innermost(domain);
    ranges_.push_back({domain, 0, outer == ranges_.rend() ? 0 : outer->depth + 1});
    return &ranges_.back();
  }

  Range Pop(uint32_t domain) {
    if (too_deep_ > 0) return {domain, 0, static_cast<int>(kMaxDepth + --too_deep_)};
    const auto found = Innermost(domain);
    if (found == ranges_.rend()) return {domain, 0, -1};
    const Range range = *found;
    ranges_.erase(std::next(found).base());
    return range;
  }

  // The pushes went to a pool that this thread no longer writes to.
  void ForgetIds() {
    for (Range& range : ranges_) range.id = 0;
  }

 private:
  std::vector<Range>::reverse_iterator Innermost(uint32_t domain) {
    auto range = ranges_.rbegin();
    while (range != ranges_.rend() && range->domain != domain) ++range;
    return range;
  }

  std::vector<Range> ranges_;
  size_t too_deep_ = 0;
};

}  // namespace tegraprof::probe
