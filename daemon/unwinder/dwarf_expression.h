#pragma once

#include <elfutils/libdw.h>

#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "daemon/unwinder/registers.h"

namespace tegraprof {

// The part of a thread's stack that came with a sample.
struct StackCopy {
  uint64_t start;
  std::string_view bytes;

  std::optional<uint64_t> WordAt(uint64_t address) const {
    uint64_t word = 0;
    if (bytes.size() < sizeof word || address - start > bytes.size() - sizeof word)
      return std::nullopt;
    std::memcpy(&word, bytes.data() + (address - start), sizeof word);
    return word;
  }
};

struct FrameContext {
  const StackCopy& stack;
  const registers::Values& registers;
  uint64_t cfa = 0;
};

// These know the operations that compilers, linkers and the C library use in unwind tables. Null
// for another, and for memory outside the copy.
std::optional<uint64_t> EvaluateValue(std::span<const Dwarf_Op> operations,
                                      const FrameContext& frame);
std::optional<uint64_t> ReadLocation(std::span<const Dwarf_Op> operations,
                                     const FrameContext& frame);

}  // namespace tegraprof
