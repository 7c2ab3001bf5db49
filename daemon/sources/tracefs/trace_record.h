#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/event.h"

namespace tegraprof {

// Where a field lies in a record, as the running kernel's format file says.
struct TraceField {
  size_t offset = 0;
  size_t size = 0;
};

// One binary record of the kernel's trace, with the fields that its handler asked for, in order.
class TraceRecord {
 public:
  TraceRecord(RawTime time, Tid tid, std::string_view bytes, const std::vector<TraceField>& fields)
      : time_(time), tid_(tid), bytes_(bytes), fields_(fields) {}

  RawTime time() const { return time_; }

  // The thread that was running, which only for submit events is the client's.
  Tid tid() const { return tid_; }

  uint64_t Number(size_t field) const {
    uint64_t value = 0;
    const std::string_view bytes = Bytes(field).substr(0, sizeof value);
    bytes.copy(reinterpret_cast<char*>(&value), bytes.size());
    return value;
  }
  uint32_t U32(size_t field) const { return static_cast<uint32_t>(Number(field)); }

  std::string_view Text(size_t field) const {
    const std::string_view bytes = Bytes(field);
    return bytes.substr(0, bytes.find('\0'));
  }

 private:
  std::string_view Bytes(size_t field) const {
    return bytes_.substr(std::min(fields_[field].offset, bytes_.size()), fields_[field].size);
  }

  RawTime time_;
  Tid tid_;
  std::string_view bytes_;
  const std::vector<TraceField>& fields_;
};

struct TraceHandler {
  std::string event;  // "system/name": several systems have events of the same name.
  std::vector<const char*> fields;
  std::function<void(const TraceRecord&)> handle;
};

class EventSink;

// Pairs one driver's records, which arrive in time order, into events.
class TraceDecoder {
 public:
  virtual ~TraceDecoder() = default;

  virtual std::vector<TraceHandler> Handlers() = 0;

  // Every record up to `now` has been handled.
  virtual void Advance(RawTime now) = 0;

  // The kernel dropped records, up to `until`.
  virtual void NoteLoss(RawTime until) = 0;

  virtual void DescribeUnfinished(RawTime now, EventSink& sink) = 0;
};

}  // namespace tegraprof
