#include "daemon/sources/samples/mapped_files.h"

#include <fcntl.h>
#include <fmt/core.h>

namespace tegraprof {
namespace {

constexpr size_t kMostFiles = 3000;

// The path is the application's, and may by now lead to a device or a pipe. Devices are not
// compared, because an overlay or btrfs gives a mapping another than it gives stat.
UniqueFd OpenIfSame(const fs::path& path, uint64_t inode) {
  const UniqueFd place(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status {};
  if (fstat(place.get(), &status) != 0 || !S_ISREG(status.st_mode) ||
      (inode != 0 && status.st_ino != inode))
    return {};
  return UniqueFd(open(fmt::format("/proc/self/fd/{}", place.get()).c_str(),
                       O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

bool IsUnchanged(const MappedFile& file) {
  struct stat now {};
  return fstat(file.descriptor.get(), &now) == 0 && now.st_size == file.status.st_size &&
         now.st_mtim.tv_sec == file.status.st_mtim.tv_sec &&
         now.st_mtim.tv_nsec == file.status.st_mtim.tv_nsec;
}

}  // namespace

UniqueFd MappedFiles::Search(const PerfMapping& mapping, std::span<const Pid> relatives) const {
  const auto folder_of = [&](Pid pid) {
    return root_ / fmt::format("proc/{}", static_cast<int32_t>(pid));
  };
  const auto through = [&](Pid pid) {
    return OpenIfSame(fmt::format("{}/root{}", folder_of(pid).string(), mapping.path),
                      mapping.inode);
  };
  if (UniqueFd file = through(mapping.pid)) return file;
  // This reaches a deleted file too, but only root may follow it.
  const fs::path exact =
      folder_of(mapping.pid) / fmt::format("map_files/{:x}-{:x}", mapping.start, mapping.end);
  std::error_code gone;
  if (fs::read_symlink(exact, gone).native().starts_with(mapping.path)) {
    if (UniqueFd file = OpenIfSame(exact, 0)) return file;
  }
  for (const Pid relative : relatives) {
    if (UniqueFd file = through(relative)) return file;
  }
  // The daemon's own sandbox hides /home and /tmp.
  if (UniqueFd file = through(Pid{1})) return file;
  return OpenIfSame(mapping.path, mapping.inode);
}

std::shared_ptr<const MappedFile> MappedFiles::Open(const PerfMapping& mapping,
                                                    std::span<const Pid> relatives) {
  const std::pair key(mapping.device, mapping.inode);
  const auto [first, after] = files_.equal_range(key);
  if (first != after && IsUnchanged(*std::prev(after)->second)) return std::prev(after)->second;
  MappedFile file{++last_id_, files_.size() < kMostFiles ? Search(mapping, relatives) : UniqueFd()};
  if (fstat(file.descriptor.get(), &file.status) != 0) return nullptr;
  return files_.emplace(key, std::make_shared<const MappedFile>(std::move(file)))->second;
}

std::vector<uint32_t> MappedFiles::CloseUnused() {
  std::vector<uint32_t> closed;
  std::erase_if(files_, [&](const auto& each) {
    if (each.second.use_count() == 1) closed.push_back(each.second->id);
    return each.second.use_count() == 1;
  });
  return closed;
}

}  // namespace tegraprof
