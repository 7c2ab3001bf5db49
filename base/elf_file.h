#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/unique_fd.h"

struct Elf;

namespace tegraprof {

// A program, a library or a debug file. Addresses are the file's own, as addr2line takes them.
class ElfFile {
 public:
  // Null for anything else.
  static std::optional<ElfFile> Open(UniqueFd file);
  static std::optional<ElfFile> InMemory(char* image, size_t size);

  Elf* handle() const { return elf_.get(); }
  // In hexadecimal; empty if it has none.
  std::string BuildId() const;
  uint64_t Entry() const;
  std::optional<uint64_t> AddressOf(uint64_t file_offset) const;
  // Empty unless a function's symbol covers the address. The first call sorts the symbols.
  std::string_view FunctionAt(uint64_t address);

 private:
  struct End {
    void operator()(Elf* elf) const;
  };
  struct Function {
    uint64_t address;
    uint32_t size;
    uint32_t rank;  // Among its aliases; the lowest is shown.
    const char* name;
  };

  ElfFile(UniqueFd file, Elf* elf) : file_(std::move(file)), elf_(elf) {}
  static std::optional<ElfFile> Checked(UniqueFd file, Elf* elf);
  std::vector<Function> ReadFunctions() const;

  UniqueFd file_;
  std::unique_ptr<Elf, End> elf_;
  std::optional<std::vector<Function>> functions_;
};

}  // namespace tegraprof
