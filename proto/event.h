#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "base/raw_time.h"

// The event model: all that sources produce and reports consume. Enum values are the wire's.
namespace tegraprof {

enum class Pid : int32_t { kUnknown = 0 };
enum class Tid : int32_t { kUnknown = 0 };

// What the spans of a track mean. Analysis goes by these, never by names.
namespace role {
inline constexpr char kExecuting[] = "executing";          // An engine is busy with it.
inline constexpr char kQueued[] = "queued";                // Submitted and not yet begun.
inline constexpr char kOverhead[] = "overhead";            // Set-up or clean-up around the work.
inline constexpr char kTask[] = "task";                    // The parent of one task's phases.
inline constexpr char kSubmitToDone[] = "submit-to-done";  // Waiting and executing, inseparably.
inline constexpr char kThread[] = "thread";                // An application's nested ranges.
inline constexpr char kRange[] = "range";                  // Its ranges that need not nest.
inline constexpr char kCall[] = "call";                    // A thread in an API or a driver.
inline constexpr char kWait[] = "wait";                    // A synchronisation.
inline constexpr char kLoad[] = "load";                    // A counter of how busy an engine is.
}  // namespace role

namespace state {
inline constexpr char kWorking[] = "working";
inline constexpr char kDegraded[] = "degraded";  // Delivering, but not everything.
inline constexpr char kWaiting[] = "waiting";    // Ready, with nothing to listen to.
inline constexpr char kAbsent[] = "absent";
inline constexpr char kDenied[] = "denied";
inline constexpr char kFailed[] = "failed";
inline constexpr char kOff[] = "off";
}  // namespace state

struct SourceState {
  std::string state;
  std::string reason;
  std::string remedy;

  bool delivers() const { return state == state::kWorking || state == state::kDegraded; }
  bool operator==(const SourceState&) const = default;
};

struct Task {
  Pid pid{};
  Tid tid{};
  std::string process_name;
  std::string thread_name;
  std::string thread_label;

  auto operator<=>(const Task&) const = default;
};

enum class Scope : uint8_t { kBoard, kProcess, kThread };

struct Track {
  std::string path;
  std::string role;
  Scope scope = Scope::kBoard;
  Task task;
  std::string unit;
  bool mangled_names = false;

  auto operator<=>(const Track&) const = default;
};

struct Arg {
  std::string_view key;
  std::variant<int64_t, uint64_t, double, std::string_view> value;
};

enum class LinkKind : uint8_t { kCause, kEffect, kSignal, kWait, kParent, kChild };

// Half of a relation. The collector joins the halves, since either can be late or lost.
struct Link {
  LinkKind kind{};
  std::string_view space;
  uint64_t scope = 0;
  uint64_t value = 0;
};

enum class EventKind : uint8_t { kSpan, kOpenSpan, kInstant, kCounter };

constexpr bool HasDuration(EventKind kind) {
  return kind == EventKind::kSpan || kind == EventKind::kOpenSpan;
}

// Borrows everything that it refers to.
struct Event {
  EventKind kind = EventKind::kSpan;
  std::string_view name;
  RawTime start;
  Nanos duration{};
  double value = 0;
  std::span<const Arg> args;
  std::span<const Link> links;

  RawTime end() const { return start + duration; }
};

// The argument that says how long a counter's sample was measured for.
inline constexpr char kWindowArg[] = "window_ns";

// The source of a gap that concerns them all.
inline constexpr char kAnySource[] = "*";

struct Gap {
  RawTime start;
  RawTime end;
  std::optional<uint64_t> lost;
  std::string reason;
};

}  // namespace tegraprof
