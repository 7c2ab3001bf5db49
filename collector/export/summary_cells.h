#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <vector>

#include "base/quantities.h"
#include "collector/analysis/distribution.h"

// Figures as the terminal summary shows them. An empty cell means that there is none.
namespace tegraprof {

using Cells = std::vector<std::string>;
using Rows = std::vector<Cells>;

inline std::string CountCell(uint64_t count) { return count > 0 ? std::to_string(count) : ""; }

inline std::string TimeCell(const DurationStats& stats, Nanos DurationStats::*figure) {
  return stats.count > 0 ? FormatDuration(stats.*figure) : "";
}

inline std::string PercentCell(std::optional<double> value, double factor) {
  if (!value) return "";
  const double percent = *value * factor;
  return percent > 0 && percent < 0.05 ? "<0.1%" : fmt::format("{:.1f}%", percent);
}

inline std::string TopTitle(const std::string& title, size_t shown, size_t rows) {
  return rows > shown ? fmt::format("{} (top {} of {})", title, shown, rows) : title;
}

}  // namespace tegraprof
