#pragma once

#include "collector/analysis/timeline.h"
#include "collector/export/table_writer.h"

// The tables of tegraprof-report stats.
namespace tegraprof {

struct StatsReport {
  std::string_view name;
  std::string_view source;  // Whose state and gaps bear on it.
  void (*write)(const Timeline& timeline, TableFormat format, FILE* output);
};

std::string StatsReportNames();
// Throws UsageError, with the valid choices.
const StatsReport& FindStatsReport(std::string_view name);
// What a reader of the report must know besides: that its source did not work, or lost events.
std::vector<std::string> StatsWarnings(const StatsReport& report, const CaptureInfo& capture);

}  // namespace tegraprof
