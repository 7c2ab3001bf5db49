#pragma once

#include "collector/analysis/timeline.h"

namespace tegraprof {

// `path` must be new or empty.
void WriteSqlite(const Timeline& timeline, const fs::path& path);

}  // namespace tegraprof
