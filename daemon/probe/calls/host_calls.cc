// Preloaded in front of cuPVA, VPI and cuDLA, to time their submits and waits.
#include <link.h>

#include <cerrno>
#include <climits>
#include <cstdio>

#include "daemon/probe/hook_api.h"

namespace tegraprof::probe {
namespace {

using pool::Library;

enum class Kind : uint8_t { kSubmit, kWait };

// One of ours, and the library's function that it stands in front of.
struct Wrapped {
  const char* name;
  Library library;
  Kind kind;
  std::atomic<void*> real = nullptr;
  std::atomic<const HookApi*> hooks = nullptr;
};

// A library that a plug-in or a Python module has loaded is not in the global scope.
void* FindInAnyLibrary(const char* name, const void* ours) {
  struct Search {
    size_t to_skip;
    char path[PATH_MAX];
  } search{};
  // dlopen may not be called while the loader is listing, so each library is looked up anew.
  const auto copy_path = [](dl_phdr_info* library, size_t, void* data) {
    auto& wanted = *static_cast<Search*>(data);
    if (wanted.to_skip-- > 0) return 0;
    std::snprintf(wanted.path, sizeof wanted.path, "%s", library->dlpi_name);
    return 1;
  };
  for (size_t index = 1; search.to_skip = index, dl_iterate_phdr(copy_path, &search); ++index) {
    void* library = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) continue;
    void* found = dlsym(library, name);
    dlclose(library);
    if (found && found != ours) return found;
  }
  return nullptr;
}

void* Resolve(Wrapped& function, const void* ours, pool::Api api) {
  const int application_errno = errno;
  void* real = dlsym(RTLD_NEXT, function.name);
  if (!real) real = FindInAnyLibrary(function.name, ours);
  // The address is kept, so its library must stay.
  if (Dl_info home{}; real && dladdr(real, &home)) dlopen(home.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (real) function.hooks = OpenHooks(api);
  dlerror();
  errno = application_errno;
  return function.real = real;
}

// The signatures differ between releases, so this passes on whatever a call may have put in
// registers and on the stack. In both the arm64 and the x86-64 convention, a callee ignores the
// rest.
#define EIGHT(F, type, stem)                                                                \
  F(type, stem##0), F(type, stem##1), F(type, stem##2), F(type, stem##3), F(type, stem##4), \
      F(type, stem##5), F(type, stem##6), F(type, stem##7)
#define ALL_ARGUMENTS(F) \
  EIGHT(F, double, real), EIGHT(F, long, first), EIGHT(F, long, second), EIGHT(F, long, third)
#define DECLARED(type, name) type name
#define NAMED(type, name) name

long Forward(Wrapped& function, const void* ours, ALL_ARGUMENTS(DECLARED)) {
  const bool is_pva = function.library == Library::kCupva;
  const pool::Api api = is_pva ? pool::Api::kPvaCalls : pool::Api::kEngineCalls;
  void* real = function.real;
  if (!real) real = Resolve(function, ours, api);
  if (!real) {
    std::fprintf(stderr, "tegraprof: no loaded library has %s; set TEGRAPROF_PRELOAD=no\n",
                 function.name);
    return -1;
  }

  const HookApi* hooks = function.hooks;
  uint32_t id = 0;
  if (const uint64_t stamp = hooks ? hooks->stamp(api) : 0) {
    const pool::HostCall call{function.library, function.kind == Kind::kWait};
    id = hooks->begin(is_pva ? pool::RecordType::kPvaCall : pool::RecordType::kEngineCall, stamp,
                      BytesOf(call), function.name);
  }
  const long result =
      reinterpret_cast<long (*)(ALL_ARGUMENTS(DECLARED))>(real)(ALL_ARGUMENTS(NAMED));
  if (id == 0) return result;
  // All three libraries return a 32-bit status.
  const pool::HostReturn outcome{static_cast<int32_t>(result)};
  hooks->end(is_pva ? pool::RecordType::kPvaReturn : pool::RecordType::kEngineReturn, id,
             hooks->stamp(api), BytesOf(outcome));
  return result;
}

}  // namespace

#define WRAP(library, kind, symbol)                                                           \
  extern "C" __attribute__((visibility("default"))) long symbol(ALL_ARGUMENTS(DECLARED)) {    \
    static constinit Wrapped function{#symbol, Library::library, Kind::kind};                 \
    return Forward(function, reinterpret_cast<const void*>(&(symbol)), ALL_ARGUMENTS(NAMED)); \
  }

WRAP(kCupva, kSubmit, CupvaStreamSubmit)
WRAP(kCupva, kSubmit, CupvaCudaStreamSubmit)
WRAP(kCupva, kWait, CupvaFenceWait)

WRAP(kCudla, kSubmit, cudlaSubmitTask)

WRAP(kVpi, kWait, vpiEventSync)
WRAP(kVpi, kWait, vpiStreamSync)
WRAP(kVpi, kSubmit, vpiStreamFlush)
WRAP(kVpi, kSubmit, vpiSubmitAprilTagDetector)
WRAP(kVpi, kSubmit, vpiSubmitAprilTagPoseEstimation)
WRAP(kVpi, kSubmit, vpiSubmitBackgroundSubtractor)
WRAP(kVpi, kSubmit, vpiSubmitBilateralFilter)
WRAP(kVpi, kSubmit, vpiSubmitBoxFilter)
WRAP(kVpi, kSubmit, vpiSubmitBruteForceMatcher)
WRAP(kVpi, kSubmit, vpiSubmitCannyEdgeDetector)
WRAP(kVpi, kSubmit, vpiSubmitCannyEdgeDetectorEx)
WRAP(kVpi, kSubmit, vpiSubmitConvertImageFormat)
WRAP(kVpi, kSubmit, vpiSubmitConvertImageFormatPyramid)
WRAP(kVpi, kSubmit, vpiSubmitConvolution)
WRAP(kVpi, kSubmit, vpiSubmitCropScalerBatch)
WRAP(kVpi, kSubmit, vpiSubmitDCFTrackerLocalizeBatch)
WRAP(kVpi, kSubmit, vpiSubmitDCFTrackerUpdateBatch)
WRAP(kVpi, kSubmit, vpiSubmitDilate)
WRAP(kVpi, kSubmit, vpiSubmitDynamicRemap)
WRAP(kVpi, kSubmit, vpiSubmitEqualizeHist)
WRAP(kVpi, kSubmit, vpiSubmitErode)
WRAP(kVpi, kSubmit, vpiSubmitFASTCornerDetector)
WRAP(kVpi, kSubmit, vpiSubmitFFT)
WRAP(kVpi, kSubmit, vpiSubmitGaussianFilter)
WRAP(kVpi, kSubmit, vpiSubmitGaussianPyramidGenerator)
WRAP(kVpi, kSubmit, vpiSubmitHarrisCornerDetector)
WRAP(kVpi, kSubmit, vpiSubmitHistogram)
WRAP(kVpi, kSubmit, vpiSubmitHostFunctionEx)
WRAP(kVpi, kSubmit, vpiSubmitIFFT)
WRAP(kVpi, kSubmit, vpiSubmitImageFlip)
WRAP(kVpi, kSubmit, vpiSubmitImageStats)
WRAP(kVpi, kSubmit, vpiSubmitKLTFeatureTracker)
WRAP(kVpi, kSubmit, vpiSubmitLaplacianPyramidGenerator)
WRAP(kVpi, kSubmit, vpiSubmitMedianFilter)
WRAP(kVpi, kSubmit, vpiSubmitMinMaxLoc)
WRAP(kVpi, kSubmit, vpiSubmitMixChannels)
WRAP(kVpi, kSubmit, vpiSubmitOpticalFlowDense)
WRAP(kVpi, kSubmit, vpiSubmitOpticalFlowDensePyramid)
WRAP(kVpi, kSubmit, vpiSubmitOpticalFlowPyrLK)
WRAP(kVpi, kSubmit, vpiSubmitORBDescriptorExtractor)
WRAP(kVpi, kSubmit, vpiSubmitORBFeatureDetector)
WRAP(kVpi, kSubmit, vpiSubmitPerspectiveWarp)
WRAP(kVpi, kSubmit, vpiSubmitRecursiveGaussianFilter)
WRAP(kVpi, kSubmit, vpiSubmitRemap)
WRAP(kVpi, kSubmit, vpiSubmitRescale)
WRAP(kVpi, kSubmit, vpiSubmitSeparableConvolution)
WRAP(kVpi, kSubmit, vpiSubmitStereoDisparityEstimator)
WRAP(kVpi, kSubmit, vpiSubmitTemplateMatching)
WRAP(kVpi, kSubmit, vpiSubmitTemporalNoiseReduction)
WRAP(kVpi, kSubmit, vpiSubmitTransformEstimator)

}  // namespace tegraprof::probe

// A program built with AddressSanitizer would otherwise refuse to start behind a preloaded library.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" __attribute__((visibility("default"))) const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}
