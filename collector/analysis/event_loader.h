#pragma once

#include "collector/analysis/capture_info.h"
#include "collector/analysis/event_record.h"
#include "collector/analysis/track_table.h"

namespace tegraprof {

// Unpacks the chunks of a scanned capture, and sorts the events that overlap its window and have
// not been withdrawn or replaced. What cannot be read is added to the capture's gaps.
void LoadEvents(CaptureInfo& capture, TrackTable& tracks, EventSorter& events,
                const Progress& progress);

}  // namespace tegraprof
