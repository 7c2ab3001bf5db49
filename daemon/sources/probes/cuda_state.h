#pragma once

#include <optional>
#include <string>

#include "daemon/probe/pool_layout.h"
#include "proto/event.h"

namespace tegraprof {

// What a process's CUDA tracing means to the user. Null if it does not use CUDA.
std::optional<SourceState> DescribeCudaState(const pool::Header& header,
                                             const std::string& process);

}  // namespace tegraprof
