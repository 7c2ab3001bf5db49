#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The text of a sample's arg::kStack, which docs/format.md describes.
namespace tegraprof {

struct StackFrame {
  std::string_view module;
  std::string_view symbol;  // Mangled. If it is empty, the other two say where the frame is.
  uint64_t address = 0;
  std::string_view build_id;
};

// Frames go from the outermost to the leaf.
void AppendStackFrame(std::string& stack, const StackFrame& frame);
std::vector<StackFrame> ParseStack(std::string_view stack);

}  // namespace tegraprof
