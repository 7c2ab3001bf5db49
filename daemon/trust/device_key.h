#pragma once

#include "daemon/board/board_root.h"
#include "link/keys.h"

namespace tegraprof {

// Makes the key on first use, and again if it was made on another board and came with an image.
PrivateKey LoadDeviceKey(const fs::path& state_dir, const BoardRoot& root);

}  // namespace tegraprof
