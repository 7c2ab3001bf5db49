#pragma once

#include <functional>
#include <vector>

#include "base/elf_file.h"
#include "daemon/unwinder/dwarf_expression.h"

namespace tegraprof {

// A file with its unwind tables. Unlike libdw's own unwinder, which wants a session for each
// process, it serves all the processes that have mapped it.
struct Module {
  explicit Module(ElfFile file) : elf(std::move(file)), build_id(elf.BuildId()) {}

  ElfFile elf;
  std::string build_id;
  std::unique_ptr<Dwarf_CFI, decltype(&dwarf_cfi_end)> tables{dwarf_getcfi_elf(elf.handle()),
                                                              &dwarf_cfi_end};
};

// Where an address of the sampled process lies.
struct CodePlace {
  std::string_view name;
  Module* module;     // Null if there is no file, or it cannot be read.
  uint64_t address;   // In the module; else the offset in the mapping's file.
  bool is_generated;  // By a JIT compiler or the kernel, which keep frame pointers.
};

enum class WalkEnd : uint8_t { kOutermost, kStackCopy, kNoTables, kNoFile, kTooDeep };

struct Walk {
  std::vector<CodePlace> frames;  // From the leaf outwards.
  WalkEnd end{};
};

using CodeFinder = std::function<std::optional<CodePlace>(uint64_t address)>;

Walk WalkStack(const registers::Values& registers, const StackCopy& stack, const CodeFinder& find);

}  // namespace tegraprof
