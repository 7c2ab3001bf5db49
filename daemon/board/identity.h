#pragma once

#include "daemon/board/board_root.h"
#include "proto/tegraprof.pb.h"

namespace tegraprof {

// Which board this is. What its files do not say is left unset.
wire::Host ReadIdentity(const BoardRoot& root);

}  // namespace tegraprof
