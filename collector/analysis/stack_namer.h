#pragma once

#include "collector/analysis/demangler.h"
#include "collector/analysis/symbol_files.h"
#include "collector/analysis/timeline_event.h"

namespace tegraprof {

struct NamedFrame {
  std::string function;  // Demangled, or module+offset.
  std::string_view module;
  bool is_resolved = true;
  std::string_view build_id;  // Only of one that is not.
};

// Borrows from its sample.
struct CallStack {
  static constexpr char kCutMark[] = "[cut short]";

  std::vector<NamedFrame> frames;  // From the outermost.
  std::string_view cut_short;      // Why, if outer frames are missing.

  // "outer;...;leaf", after kCutMark if it applies.
  std::string Folded() const;
};

class StackNamer {
 public:
  explicit StackNamer(std::optional<fs::path> symbols) : symbols_(std::move(symbols)) {}

  CallStack Name(const TimelineEvent& sample);

 private:
  SymbolFiles symbols_;
  Demangler demangler_;
};

}  // namespace tegraprof
