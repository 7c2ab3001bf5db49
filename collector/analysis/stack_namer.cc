#include "collector/analysis/stack_namer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "proto/call_stack.h"

namespace tegraprof {

std::string CallStack::Folded() const {
  std::string text = cut_short.empty() ? "" : kCutMark;
  for (const NamedFrame& frame : frames) {
    if (!text.empty()) text += ';';
    std::replace_copy(frame.function.begin(), frame.function.end(), std::back_inserter(text), ';',
                      ':');
  }
  return text;
}

CallStack StackNamer::Name(const TimelineEvent& sample) {
  CallStack stack{.cut_short = sample.args.Text(arg::kCutShort)};
  for (const StackFrame& frame : ParseStack(sample.args.Text(arg::kStack))) {
    const std::string symbol = frame.symbol.empty()
                                   ? ValidUtf8(symbols_.FunctionAt(frame.build_id, frame.address))
                                   : std::string(frame.symbol);
    if (symbol.empty()) {
      stack.frames.push_back({fmt::format("{}+{:#x}", frame.module, frame.address), frame.module,
                              false, frame.build_id});
    } else {
      stack.frames.push_back({std::string(demangler_.Demangle(symbol)), frame.module});
    }
  }
  return stack;
}

}  // namespace tegraprof
