#include "collector/capture/live_status.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <utility>

#include "base/text.h"

namespace tegraprof {
namespace {

size_t TerminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

// The terminal may have gone, which must not cost the capture.
void Write(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

LiveStatus::LiveStatus(bool quiet) : quiet_(quiet), draws_(!quiet && isatty(STDERR_FILENO)) {}

void LiveStatus::Note(const wire::Frame& frame) {
  if (frame.has_started()) {
    started_ = FromNs(frame.started().time());
    chosen_ = {frame.started().sources().begin(), frame.started().sources().end()};
  } else if (frame.has_chunk() && !frame.chunk().provisional()) {
    events_ += frame.chunk().count();
  } else if (frame.has_gap()) {
    ++gaps_;
  } else if (frame.has_key_frame()) {
    elapsed_ = FromNs(frame.key_frame().time()) - started_;
    if (!quiet_) NoteStates(frame.key_frame());
    Draw();
  }
}

void LiveStatus::NoteStates(const wire::KeyFrame& key) {
  hint_.clear();
  bool any_probed = false;
  for (const wire::SourceState& source : key.sources()) {
    if (!chosen_.contains(source.source())) continue;
    const SourceState now = StateFromWire(source);
    if (std::exchange(states_[source.source()], now.state) != now.state) {
      Say(fmt::format("  {:<9}{:<10}{}{}", source.source(), now.state, now.reason,
                      now.remedy.empty() ? "" : "; " + now.remedy));
    }
    if (source.source() != "cuda" && source.source() != "nvtx") continue;
    any_probed |= now.state != state::kWaiting && now.state != state::kOff;
    if (now.state == state::kWaiting && hint_.empty()) {
      hint_ = " | no probed process:" + now.remedy.substr(now.remedy.find(':') + 1);
    }
  }
  if (any_probed) hint_.clear();
}

void LiveStatus::Say(const std::string& line) {
  Erase();
  Write(Printable(line) + '\n');
}

void LiveStatus::Draw() const {
  if (!draws_) return;
  const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(elapsed_).count();
  const std::string line =
      fmt::format("{}:{:02} {}, {}{}", seconds / 60, seconds % 60,
                  Counted(events_, "event", "events"), Counted(gaps_, "gap", "gaps"), hint_);
  Write("\r" + Printable(line.substr(0, TerminalWidth() - 1)) + "\033[K");
}

void LiveStatus::Erase() const {
  if (draws_) Write("\r\033[K");
}

}  // namespace tegraprof
