#include "collector/analysis/symbol_files.h"

#include <fcntl.h>

#include <utility>

#include "base/errors.h"

namespace tegraprof {
namespace {

std::optional<ElfFile> OpenElf(const fs::path& path) {
  return ElfFile::Open(UniqueFd(open(path.c_str(), O_RDONLY | O_CLOEXEC)));
}

}  // namespace

fs::path SymbolFolder(const std::string& typed) {
  std::error_code ignored;
  if (!fs::is_directory(typed, ignored))
    throw UsageError("--symbols '" + typed + "' is not a folder");
  return typed;
}

void SymbolFiles::Search(const fs::path& folder) {
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    std::error_code dangling;
    const std::optional<ElfFile> file =
        entry.is_regular_file(dangling) ? OpenElf(entry) : std::nullopt;
    if (file) builds_[file->BuildId()].unopened.push_back(entry);
  }
  builds_.erase("");
}

std::string_view SymbolFiles::FunctionAt(std::string_view build_id, uint64_t address) {
  if (const std::optional<fs::path> folder = std::exchange(unsearched_, std::nullopt))
    Search(*folder);
  const auto build = builds_.find(build_id);
  if (build == builds_.end()) return {};
  auto& [unopened, files] = build->second;
  for (const fs::path& path : std::exchange(unopened, {})) {
    if (std::optional<ElfFile> file = OpenElf(path)) files.push_back(std::move(*file));
  }
  // The stripped file may lie there too.
  for (ElfFile& file : files) {
    if (const std::string_view name = file.FunctionAt(address); !name.empty()) return name;
  }
  return {};
}

}  // namespace tegraprof
