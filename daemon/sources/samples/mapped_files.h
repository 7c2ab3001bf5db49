#pragma once

#include <sys/stat.h>

#include <map>
#include <memory>
#include <span>

#include "daemon/board/board_root.h"
#include "daemon/sources/samples/perf_records.h"

namespace tegraprof {

struct MappedFile {
  uint32_t id;
  UniqueFd descriptor;
  struct stat status;
};

// The files that sampled processes have mapped. Each is opened when it is mapped, so that it can
// still be read after its process, its container or its name has gone.
class MappedFiles {
 public:
  explicit MappedFiles(BoardRoot root) : root_(std::move(root)) {}

  // Null if it cannot be had. `relatives` may live on, and see the same files as the process did.
  std::shared_ptr<const MappedFile> Open(const PerfMapping& mapping,
                                         std::span<const Pid> relatives);
  // Closes those that nothing else holds, and returns their ids.
  std::vector<uint32_t> CloseUnused();

 private:
  UniqueFd Search(const PerfMapping& mapping, std::span<const Pid> relatives) const;

  const BoardRoot root_;
  // By device and inode, the latest last: a file may be rewritten in place.
  std::multimap<std::pair<uint64_t, uint64_t>, std::shared_ptr<const MappedFile>> files_;
  uint32_t last_id_ = 0;
};

}  // namespace tegraprof
