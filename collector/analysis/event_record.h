#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "collector/analysis/external_sorter.h"
#include "proto/event.h"

// Events as they lie in the sorter.
namespace tegraprof {

// An event's arguments. Equal arguments have equal bytes.
class PackedArgs {
 public:
  PackedArgs() = default;
  explicit PackedArgs(std::string_view bytes) : bytes_(bytes) {}

  template <typename Visit>
  void ForEach(const Visit& visit) const {
    for (std::string_view rest = bytes_; !rest.empty();) visit(UnpackArg(rest));
  }

  // Nothing if there is no such argument of that type.
  template <typename Value>
  std::optional<Value> Find(std::string_view key) const {
    std::optional<Value> found;
    ForEach([&](const Arg& arg) {
      const Value* value = std::get_if<Value>(&arg.value);
      if (value && arg.key == key) found = *value;
    });
    return found;
  }

  // Empty or 0 if there is none.
  std::string_view Text(std::string_view key) const {
    return Find<std::string_view>(key).value_or("");
  }
  uint64_t Count(std::string_view key) const { return Find<uint64_t>(key).value_or(0); }

  std::string_view bytes() const { return bytes_; }

 private:
  static Arg UnpackArg(std::string_view& bytes);

  std::string_view bytes_;
};

struct EventOrder {
  RawTime start;
  int64_t rank = 0;  // At one time: instants, which may cause spans, then the longest span.
  int64_t tie_break = 0;

  bool operator<(const EventOrder& other) const {
    return std::tie(start, rank, tie_break) < std::tie(other.start, other.rank, other.tie_break);
  }
};

using EventSorter = ExternalSorter<EventOrder>;

// Borrows from the bytes that it was unpacked from.
struct EventRecord {
  uint32_t track = 0;
  EventKind kind{};
  RawTime start;
  RawTime end;
  double value = 0;
  std::string_view name;
  PackedArgs args;
  std::string_view links;
};

// Replaces the contents of `bytes`. The start is left to the EventOrder.
void PackEvent(std::string& bytes, uint32_t track, const Event& event);
EventRecord UnpackEvent(const EventOrder& order, std::string_view bytes);

// Takes the first off an EventRecord's links.
Link UnpackLink(std::string_view& links);

}  // namespace tegraprof
