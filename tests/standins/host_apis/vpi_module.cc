#include <cerrno>

#include "tests/standins/host_apis/apis.h"

int UseVpi() {
  const int status = vpiSubmitBilateralFilter(1, 2.5F, INT64_MIN, 4.25, 5, 6, 7, 8, 9, -10,
                                              {{11, 12, 13, 14, 15}}, 16, 0.125F) +
                     vpiStreamSync(nullptr);
  return errno == EDOM ? status : standin::kWrongArguments;
}
