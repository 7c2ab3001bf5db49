#pragma once

#include <cstdint>
#include <span>

#include "daemon/probe/cupti_library.h"
#include "daemon/probe/thread_writer.h"

namespace tegraprof::probe {

// Copies a buffer of CUPTI's records into the pool, in a form that is the same for every version.
// Returns how many did not fit.
uint64_t CopyCuptiRecords(const CuptiLibrary& library, std::span<uint8_t> buffer,
                          ThreadWriter& writer);

}  // namespace tegraprof::probe
