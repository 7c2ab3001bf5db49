#pragma once

#include "collector/analysis/timeline.h"

namespace tegraprof {

void WritePerfetto(const Timeline& timeline, const fs::path& path);

}  // namespace tegraprof
