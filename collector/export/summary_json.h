#pragma once

#include <string>

#include "collector/analysis/summary.h"

namespace tegraprof {

// The contents of summary.json, which docs/reports.md describes.
std::string SummaryJson(const Summary& summary);

}  // namespace tegraprof
