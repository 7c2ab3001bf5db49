#pragma once

#include <array>
#include <list>
#include <map>

#include "daemon/sources/probes/probed_process.h"

namespace tegraprof {

// The states of many processes, as one source's.
class StateTally {
 public:
  void Add(const std::optional<SourceState>& state);

  // Null if no process uses the source.
  std::optional<SourceState> Total() const;

 private:
  size_t working_ = 0;
  size_t troubled_ = 0;
  SourceState first_working_;
  SourceState first_trouble_;
};

// Meets probed processes at the probe socket, tells them when to record, and reads their pools.
class ProbeHub {
 public:
  ProbeHub(BoardRoot root, Timebase& clock, const fs::path& runtime_dir);
  ProbeHub(const ProbeHub&) = delete;
  ~ProbeHub();

  // Call Serve whenever this is readable.
  int descriptor() const { return epoll_.get(); }
  void Serve();

  void Start(Api api, EventSink& sink);
  void Stop(Api api);
  void Poll();
  void FlushCuda(bool forced);

  std::optional<SourceState> State(Api api) const;
  void DescribeOpenRanges(EventSink& sink);
  RawTime CompleteUntil(Api api) const;

 private:
  struct Peer {
    UniqueFd socket;
    Pid pid;
    std::unique_ptr<ProbedProcess> process;
    std::optional<SourceState> refusal;
  };

  struct Run {
    Recording recording;
    StateTally forgotten;  // Processes that have come and gone.
  };

  std::optional<Run>& run(Api api) { return runs_[static_cast<size_t>(api)]; }
  const std::optional<Run>& run(Api api) const { return runs_[static_cast<size_t>(api)]; }
  static std::optional<SourceState> StateOf(const Peer& peer, Api api);

  void Watch(int fd, Peer* peer);
  void Accept();
  void Receive(Peer& peer);
  void Greet(Peer& peer, const UniqueFd& memory);
  void ForgetDeparted(RawTime before);
  uint32_t Control() const;
  void Announce(Api api);

  const BoardRoot root_;
  Timebase& clock_;
  const fs::path runtime_dir_;
  UniqueFd listener_;
  UniqueFd epoll_;
  std::list<Peer> peers_;
  std::array<std::optional<Run>, 2> runs_;
  RawTime polled_at_;
};

}  // namespace tegraprof
