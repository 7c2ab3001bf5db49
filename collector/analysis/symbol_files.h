#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/elf_file.h"
#include "base/files.h"

namespace tegraprof {

// What --symbols names. Throws UsageError unless it is a folder.
fs::path SymbolFolder(const std::string& typed);

// Debug files and unstripped copies anywhere below a folder, found by build id.
class SymbolFiles {
 public:
  explicit SymbolFiles(std::optional<fs::path> folder) : unsearched_(std::move(folder)) {}

  // Empty if no file tells.
  std::string_view FunctionAt(std::string_view build_id, uint64_t address);

 private:
  struct Build {
    std::vector<fs::path> unopened;
    std::vector<ElfFile> files;
  };

  void Search(const fs::path& folder);

  std::optional<fs::path> unsearched_;
  std::map<std::string, Build, std::less<>> builds_;
};

}  // namespace tegraprof
