// Passes on what the driver did: to the stand-in CUPTI, and to the file of truth.

#ifndef TESTS_STANDINS_DRIVER_REPORT_H_
#define TESTS_STANDINS_DRIVER_REPORT_H_

#include "tests/standins/driver/activity.h"

namespace standin {

void Report(const Activity& activity);

}  // namespace standin

#endif  // TESTS_STANDINS_DRIVER_REPORT_H_
