// The only file compiled anew for each stand-in CUPTI.

#include "tests/standins/cupti/release.h"

namespace standin {

uint32_t Release() { return STANDIN_CUPTI_RELEASE; }

}  // namespace standin
