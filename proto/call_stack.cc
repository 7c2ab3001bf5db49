#include "proto/call_stack.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace tegraprof {
namespace {

void AppendField(std::string& stack, std::string_view text) {
  for (const char byte : text) stack += byte == '\t' || byte == '\n' ? ' ' : byte;
}

std::string_view TakeField(std::string_view& line) {
  const std::string_view field = line.substr(0, line.find('\t'));
  line.remove_prefix(std::min(field.size() + 1, line.size()));
  return field;
}

}  // namespace

void AppendStackFrame(std::string& stack, const StackFrame& frame) {
  AppendField(stack, frame.module);
  stack += '\t';
  AppendField(stack, frame.symbol);
  if (frame.symbol.empty()) stack += fmt::format("\t{}\t{}", frame.address, frame.build_id);
  stack += '\n';
}

std::vector<StackFrame> ParseStack(std::string_view stack) {
  std::vector<StackFrame> frames;
  for (std::string_view line : Split(stack, "\n")) {
    frames.push_back({TakeField(line), TakeField(line),
                      ParseInteger<uint64_t>(TakeField(line)).value_or(0), TakeField(line)});
  }
  return frames;
}

}  // namespace tegraprof
