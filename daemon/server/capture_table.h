#pragma once

#include <list>
#include <memory>
#include <string>

#include "daemon/stream/delivery.h"

namespace tegraprof {

// The captures under way. Each outlives its connection, until its collector has had all of it or
// has not been heard for `resume_time`.
class CaptureTable {
 public:
  static constexpr size_t kMaxCaptures = 32;

  struct Entry {
    std::string owner;  // Only the same key or user may resume it.
    std::string token;
    std::string client;
    Delivery delivery;
    RawTime heard_at = RawClock::Now();
    // Held by the connection that serves it, which finds it expired when another has taken over.
    std::shared_ptr<Entry*> lease;
  };
  using Lease = std::weak_ptr<Entry*>;

  CaptureTable(Recorder& recorder, size_t spool_size, Nanos resume_time);

  // These give an expired lease if the table is full, or has no such capture.
  Lease Begin(const std::string& owner, const std::string& client,
              const wire::StartRequest& request);
  Lease Resume(const std::string& owner, const std::string& token);

  // The connection has gone, and the collector may come back.
  static void Release(const Lease& lease);
  void End(const Lease& lease);

  void StopAll(const std::string& reason);

  // To be called regularly while the table is not empty.
  void EndForsaken();
  bool empty() const { return entries_.empty(); }

 private:
  bool MakeRoom();

  Recorder& recorder_;
  const size_t window_bytes_;
  const Nanos resume_time_;
  std::list<Entry> entries_;
};

}  // namespace tegraprof
