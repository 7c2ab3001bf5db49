#include "daemon/probe/cupti_records.h"

#include <algorithm>

namespace tegraprof::probe {
namespace {

using pool::RecordType;

class RecordCopier {
 public:
  RecordCopier(const CuptiLibrary& library, ThreadWriter& writer)
      : library_(library), writer_(writer) {}

  // False if the pool is full.
  bool Copy(const void* record) {
    switch (*static_cast<const cupti::Kind*>(record)) {
      case cupti::kConcurrentKernel:
        return CopyKernel(static_cast<const cupti::Kernel*>(record));
      case cupti::kMemcpy:
        return CopyMemcpy(static_cast<const cupti::Memcpy*>(record));
      case cupti::kPeerMemcpy:
        return CopyMemcpy(static_cast<const cupti::PeerMemcpy*>(record));
      case cupti::kMemset:
        return CopyMemset(static_cast<const cupti::Memset*>(record));
      case cupti::kDriver:
        return CopyCall(static_cast<const cupti::Api*>(record), cupti::kDriverApi);
      case cupti::kRuntime:
        return CopyCall(static_cast<const cupti::Api*>(record), cupti::kRuntimeApi);
      case cupti::kSynchronization:
        return CopyWait(static_cast<const cupti::Synchronization*>(record));
      case cupti::kOverhead:
        return CopyOverhead(static_cast<const cupti::Overhead*>(record));
    }
    return true;
  }

 private:
  template <typename Body>
  bool Write(RecordType type, uint32_t correlation, uint64_t start, const Body& body,
             const char* name = nullptr) {
    pool::Record* record =
        writer_.Begin(type, correlation, BytesOf(body), TextOf(name, pool::kMaxKernelName));
    if (!record) return false;
    record->stamp = start;
    writer_.Commit();
    return true;
  }

  template <typename Activity>
  pool::CudaWork WorkOf(const Activity* activity) const {
    return {.end = activity->end,
            .graph_node = library_.version >= cupti::kCuda110 ? activity->graph_node : 0,
            .graph = library_.version >= cupti::kCuda111 ? activity->graph : 0,
            .device = activity->device,
            .context = activity->context,
            .stream = activity->stream};
  }

  bool CopyKernel(const cupti::Kernel* kernel) {
    pool::CudaWork work = WorkOf(kernel);
    work.registers = kernel->registers;
    std::copy_n(kernel->grid, 3, work.grid);
    std::copy_n(kernel->block, 3, work.block);
    work.static_shared = kernel->static_shared;
    work.dynamic_shared = kernel->dynamic_shared;
    return Write(RecordType::kCudaKernel, kernel->correlation, kernel->start, work, kernel->name);
  }

  template <typename Activity>
  bool CopyMemcpy(const Activity* copy) {
    pool::CudaWork work = WorkOf(copy);
    work.bytes = copy->bytes;
    work.code = copy->copy_kind;
    work.source_memory = copy->source_memory;
    work.destination_memory = copy->destination_memory;
    return Write(RecordType::kCudaCopy, copy->correlation, copy->start, work);
  }

  bool CopyMemset(const cupti::Memset* fill) {
    pool::CudaWork work = WorkOf(fill);
    work.bytes = fill->bytes;
    work.code = fill->value;
    work.destination_memory = fill->memory;
    return Write(RecordType::kCudaFill, fill->correlation, fill->start, work);
  }

  bool CopyCall(const cupti::Api* call, cupti::CallbackDomain domain) {
    const char* name = nullptr;
    if (library_.callback_name(domain, call->callback_id, &name) != cupti::kSuccess) {
      name = "unknown CUDA call";
    }
    const pool::CudaCall body{call->end, static_cast<int32_t>(call->thread), call->result};
    return Write(RecordType::kCudaCall, call->correlation, call->start, body, name);
  }

  bool CopyWait(const cupti::Synchronization* wait) {
    const pool::CudaWork work{
        .end = wait->end, .context = wait->context, .stream = wait->stream, .code = wait->type};
    return Write(RecordType::kCudaWait, wait->correlation, wait->start, work);
  }

  bool CopyOverhead(const cupti::Overhead* overhead) {
    const pool::CudaCall body{.end = overhead->end, .code = overhead->overhead_kind};
    return Write(RecordType::kCudaOverhead, 0, overhead->start, body);
  }

  const CuptiLibrary& library_;
  ThreadWriter& writer_;
};

}  // namespace

uint64_t CopyCuptiRecords(const CuptiLibrary& library, std::span<uint8_t> buffer,
                          ThreadWriter& writer) {
  RecordCopier copier(library, writer);
  uint64_t lost = 0;
  void* record = nullptr;
  while (library.next_record(buffer.data(), buffer.size(), &record) == cupti::kSuccess) {
    if (!copier.Copy(record)) ++lost;
  }
  return lost;
}

}  // namespace tegraprof::probe
