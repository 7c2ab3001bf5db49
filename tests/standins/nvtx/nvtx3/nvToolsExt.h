// An NVTX client for machines with no CUDA toolkit: the core calls under NVIDIA's names, handed to
// a tool by the same injection protocol. C++ only.
//
// At the first call, the file named by NVTX_INJECTION64_PATH is opened and its
// InitializeInjectionNvtx2 is asked to store handlers in our slots. That happens once per program
// or shared object, and never again whatever the outcome. A call whose slot is empty does nothing.

#ifndef TESTS_STANDINS_NVTX_NVTX3_NVTOOLSEXT_H_
#define TESTS_STANDINS_NVTX_NVTX3_NVTOOLSEXT_H_

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#define NVTX_IS_STANDIN 1
#define NVTX_VERSION 3
#define NVTX_EVENT_ATTRIB_STRUCT_SIZE (static_cast<uint16_t>(sizeof(nvtxEventAttributes_t)))
#define NVTX_RESOURCE_ATTRIB_STRUCT_SIZE (static_cast<uint16_t>(sizeof(nvtxResourceAttributes_t)))
#define NVTX_NO_PUSH_POP_TRACKING (-2)

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names.
using nvtxRangeId_t = uint64_t;
using nvtxDomainHandle_t = struct nvtxDomainRegistration_st*;
using nvtxStringHandle_t = struct nvtxStringRegistration_st*;
using nvtxResourceHandle_t = struct nvtxResourceHandle*;

enum nvtxColorType_t { NVTX_COLOR_UNKNOWN, NVTX_COLOR_ARGB };

enum nvtxMessageType_t {
  NVTX_MESSAGE_UNKNOWN,
  NVTX_MESSAGE_TYPE_ASCII,
  NVTX_MESSAGE_TYPE_UNICODE,
  NVTX_MESSAGE_TYPE_REGISTERED,
};

enum nvtxPayloadType_t {
  NVTX_PAYLOAD_UNKNOWN,
  NVTX_PAYLOAD_TYPE_UNSIGNED_INT64,
  NVTX_PAYLOAD_TYPE_INT64,
  NVTX_PAYLOAD_TYPE_DOUBLE,
  NVTX_PAYLOAD_TYPE_UNSIGNED_INT32,
  NVTX_PAYLOAD_TYPE_INT32,
  NVTX_PAYLOAD_TYPE_FLOAT,
};

enum nvtxResourceGenericType_t {
  NVTX_RESOURCE_TYPE_UNKNOWN,
  NVTX_RESOURCE_TYPE_GENERIC_POINTER = 0x10001,
  NVTX_RESOURCE_TYPE_GENERIC_HANDLE,
  NVTX_RESOURCE_TYPE_GENERIC_THREAD_NATIVE,
  NVTX_RESOURCE_TYPE_GENERIC_THREAD_POSIX,
};

union nvtxMessageValue_t {
  const char* ascii;
  const wchar_t* unicode;
  nvtxStringHandle_t registered;
};

struct nvtxEventAttributes_t {
  uint16_t version;
  uint16_t size;
  uint32_t category;
  int32_t colorType;
  uint32_t color;
  int32_t payloadType;
  int32_t reserved0;
  union {
    uint64_t ullValue;
    int64_t llValue;
    double dValue;
    uint32_t uiValue;
    int32_t iValue;
    float fValue;
  } payload;
  int32_t messageType;
  nvtxMessageValue_t message;
};
static_assert(sizeof(nvtxEventAttributes_t) == 48);

struct nvtxResourceAttributes_t {
  uint16_t version;
  uint16_t size;
  int32_t identifierType;
  union {
    const void* pValue;
    uint64_t ullValue;
  } identifier;
  int32_t messageType;
  nvtxMessageValue_t message;
};
// NOLINTEND(readability-identifier-naming)

// Hidden, so that each shared object has slots of its own and introduces itself to the tool.
#pragma GCC visibility push(hidden)

namespace nvtx_standin {

enum Module { kCore = 1, kCuda, kOpenCl, kCudaRuntime, kCore2, kSync, kModuleEnd };

// Modules with no calls here still have slots, because tools fill them.
inline constexpr unsigned kSlotCounts[kModuleEnd] = {0, 16, 9, 15, 7, 16, 7};
inline constexpr unsigned kMostSlots = 16;

using Handler = void (*)();
inline Handler slots[kModuleEnd][kMostSlots];

inline int GetModuleFunctionTable(int module, Handler*** table, unsigned* count) {
  static Handler* addresses[kModuleEnd][kMostSlots + 1];
  if (module < kCore || module >= kModuleEnd) return 0;
  // Id 0 is no call, and its entry stays null.
  for (unsigned id = 1; id < kSlotCounts[module]; ++id) addresses[module][id] = &slots[module][id];
  if (table != nullptr) *table = addresses[module];
  if (count != nullptr) *count = kSlotCounts[module];
  return 1;
}

inline const void* GetExportTable(uint32_t id) {
  static constexpr struct Callbacks {
    size_t size = sizeof(Callbacks);
    decltype(&GetModuleFunctionTable) get_table = &GetModuleFunctionTable;
  } kCallbacks;
  static constexpr struct VersionInfo {
    size_t size = sizeof(VersionInfo);
    uint32_t version = NVTX_VERSION;
    uint32_t reserved = 0;
    void (*set_tool_version)(uint32_t) = [](uint32_t) {};
  } kVersionInfo;
  if (id == 1) return &kCallbacks;
  if (id == 3) return &kVersionInfo;
  return nullptr;
}

inline bool LoadTool() {
  const char* path = std::getenv("NVTX_INJECTION64_PATH");
  void* tool = path != nullptr ? dlopen(path, RTLD_LAZY) : nullptr;
  if (tool == nullptr) return false;
  using Entry = int (*)(decltype(&GetExportTable));
  const auto entry = reinterpret_cast<Entry>(dlsym(tool, "InitializeInjectionNvtx2"));
  if (entry != nullptr && entry(&GetExportTable) != 0) return true;
  dlclose(tool);
  return false;
}

inline Handler FindHandler(Module module, unsigned id) {
  static const bool accepted = LoadTool();
  return accepted ? slots[module][id] : nullptr;
}

template <typename Result = void, typename... Arguments>
Result Call(Module module, unsigned id, Arguments... arguments) {
  const Handler handler = FindHandler(module, id);
  if (handler == nullptr) return Result();
  return reinterpret_cast<Result (*)(Arguments...)>(handler)(arguments...);
}

template <typename... Arguments>
int CallForDepth(Module module, unsigned id, Arguments... arguments) {
  if (FindHandler(module, id) == nullptr) return NVTX_NO_PUSH_POP_TRACKING;
  return Call<int>(module, id, arguments...);
}

}  // namespace nvtx_standin

inline void nvtxMarkEx(const nvtxEventAttributes_t* event) {
  nvtx_standin::Call(nvtx_standin::kCore, 1, event);
}
inline void nvtxMarkA(const char* text) { nvtx_standin::Call(nvtx_standin::kCore, 2, text); }
inline void nvtxMarkW(const wchar_t* text) { nvtx_standin::Call(nvtx_standin::kCore, 3, text); }
inline nvtxRangeId_t nvtxRangeStartEx(const nvtxEventAttributes_t* event) {
  return nvtx_standin::Call<nvtxRangeId_t>(nvtx_standin::kCore, 4, event);
}
inline nvtxRangeId_t nvtxRangeStartA(const char* text) {
  return nvtx_standin::Call<nvtxRangeId_t>(nvtx_standin::kCore, 5, text);
}
inline nvtxRangeId_t nvtxRangeStartW(const wchar_t* text) {
  return nvtx_standin::Call<nvtxRangeId_t>(nvtx_standin::kCore, 6, text);
}
inline void nvtxRangeEnd(nvtxRangeId_t range) { nvtx_standin::Call(nvtx_standin::kCore, 7, range); }
inline int nvtxRangePushEx(const nvtxEventAttributes_t* event) {
  return nvtx_standin::CallForDepth(nvtx_standin::kCore, 8, event);
}
inline int nvtxRangePushA(const char* text) {
  return nvtx_standin::CallForDepth(nvtx_standin::kCore, 9, text);
}
inline int nvtxRangePushW(const wchar_t* text) {
  return nvtx_standin::CallForDepth(nvtx_standin::kCore, 10, text);
}
inline int nvtxRangePop() { return nvtx_standin::CallForDepth(nvtx_standin::kCore, 11); }
inline void nvtxNameCategoryA(uint32_t category, const char* text) {
  nvtx_standin::Call(nvtx_standin::kCore, 12, category, text);
}
inline void nvtxNameCategoryW(uint32_t category, const wchar_t* text) {
  nvtx_standin::Call(nvtx_standin::kCore, 13, category, text);
}
inline void nvtxNameOsThreadA(uint32_t tid, const char* text) {
  nvtx_standin::Call(nvtx_standin::kCore, 14, tid, text);
}
inline void nvtxNameOsThreadW(uint32_t tid, const wchar_t* text) {
  nvtx_standin::Call(nvtx_standin::kCore, 15, tid, text);
}

inline void nvtxDomainMarkEx(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  nvtx_standin::Call(nvtx_standin::kCore2, 1, domain, event);
}
inline nvtxRangeId_t nvtxDomainRangeStartEx(nvtxDomainHandle_t domain,
                                            const nvtxEventAttributes_t* event) {
  return nvtx_standin::Call<nvtxRangeId_t>(nvtx_standin::kCore2, 2, domain, event);
}
inline void nvtxDomainRangeEnd(nvtxDomainHandle_t domain, nvtxRangeId_t range) {
  nvtx_standin::Call(nvtx_standin::kCore2, 3, domain, range);
}
inline int nvtxDomainRangePushEx(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  return nvtx_standin::CallForDepth(nvtx_standin::kCore2, 4, domain, event);
}
inline int nvtxDomainRangePop(nvtxDomainHandle_t domain) {
  return nvtx_standin::CallForDepth(nvtx_standin::kCore2, 5, domain);
}
inline nvtxResourceHandle_t nvtxDomainResourceCreate(nvtxDomainHandle_t domain,
                                                     nvtxResourceAttributes_t* resource) {
  return nvtx_standin::Call<nvtxResourceHandle_t>(nvtx_standin::kCore2, 6, domain, resource);
}
inline void nvtxDomainResourceDestroy(nvtxResourceHandle_t resource) {
  nvtx_standin::Call(nvtx_standin::kCore2, 7, resource);
}
inline void nvtxDomainNameCategoryA(nvtxDomainHandle_t domain, uint32_t category,
                                    const char* text) {
  nvtx_standin::Call(nvtx_standin::kCore2, 8, domain, category, text);
}
inline void nvtxDomainNameCategoryW(nvtxDomainHandle_t domain, uint32_t category,
                                    const wchar_t* text) {
  nvtx_standin::Call(nvtx_standin::kCore2, 9, domain, category, text);
}
inline nvtxStringHandle_t nvtxDomainRegisterStringA(nvtxDomainHandle_t domain, const char* text) {
  return nvtx_standin::Call<nvtxStringHandle_t>(nvtx_standin::kCore2, 10, domain, text);
}
inline nvtxStringHandle_t nvtxDomainRegisterStringW(nvtxDomainHandle_t domain,
                                                    const wchar_t* text) {
  return nvtx_standin::Call<nvtxStringHandle_t>(nvtx_standin::kCore2, 11, domain, text);
}
inline nvtxDomainHandle_t nvtxDomainCreateA(const char* text) {
  return nvtx_standin::Call<nvtxDomainHandle_t>(nvtx_standin::kCore2, 12, text);
}
inline nvtxDomainHandle_t nvtxDomainCreateW(const wchar_t* text) {
  return nvtx_standin::Call<nvtxDomainHandle_t>(nvtx_standin::kCore2, 13, text);
}
inline void nvtxDomainDestroy(nvtxDomainHandle_t domain) {
  nvtx_standin::Call(nvtx_standin::kCore2, 14, domain);
}
inline void nvtxInitialize(const void* reserved) {
  nvtx_standin::Call(nvtx_standin::kCore2, 15, reserved);
}

#pragma GCC visibility pop

#endif  // TESTS_STANDINS_NVTX_NVTX3_NVTOOLSEXT_H_
