#pragma once

#include "base/quantities.h"

namespace tegraprof {

void PrintKeyring();
void ForgetDevice(const HostPort& device);

}  // namespace tegraprof
