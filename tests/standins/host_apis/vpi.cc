#include <cerrno>

#include "tests/standins/host_apis/apis.h"

int vpiSubmitBilateralFilter(int64_t a, float b, int64_t c, double d, int e, int f, int g, int h,
                             int i, int j, standin::Region region, int k, float l) {
  const bool are_right = a == 1 && b == 2.5F && c == INT64_MIN && d == 4.25 && e == 5 && f == 6 &&
                         g == 7 && h == 8 && i == 9 && j == -10 && region.edges[0] == 11 &&
                         region.edges[4] == 15 && k == 16 && l == 0.125F;
  return are_right ? 0 : standin::kWrongArguments;
}

int vpiStreamSync(void*) {
  errno = EDOM;
  return 0;
}
