#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

namespace tegraprof {

// Numbers texts from 1. To bound its memory it forgets them all now and then, so one text can get
// several numbers, but no number is given twice.
class Interner {
 public:
  // Calls define(number) when the number is new.
  template <typename Define>
  int64_t Intern(std::string_view text, const Define& define) {
    key_ = text;
    if (const auto known = numbers_.find(key_); known != numbers_.end()) return known->second;
    if (bytes_ > kMostBytes) {
      numbers_.clear();
      bytes_ = 0;
    }
    bytes_ += kEntryBytes + text.size();
    numbers_.emplace(key_, ++last_number_);
    define(last_number_);
    return last_number_;
  }

 private:
  static constexpr size_t kMostBytes = size_t{2} << 20;
  static constexpr size_t kEntryBytes = 80;

  std::unordered_map<std::string, int64_t> numbers_;
  std::string key_;
  size_t bytes_ = 0;
  int64_t last_number_ = 0;
};

}  // namespace tegraprof
