#include "daemon/sources/probes/probe_hub.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <sys/epoll.h>

#include "base/errors.h"
#include "base/local_socket.h"
#include "base/text.h"

namespace tegraprof {
namespace {

constexpr Api kApis[] = {Api::kNvtx, Api::kCuda};
constexpr size_t kMaxPeers = 900;  // Under the usual limit of 1024 descriptors.

// An application that closes all its descriptors goes on writing until its probe notices.
constexpr auto kLinger = std::chrono::seconds(1);

void Poke(const UniqueFd& socket) { send(socket.get(), "", 1, MSG_DONTWAIT | MSG_NOSIGNAL); }

}  // namespace

void StateTally::Add(const std::optional<SourceState>& state) {
  if (!state) return;
  if (state->delivers() && working_++ == 0) first_working_ = *state;
  if (!state->delivers() && troubled_++ == 0) first_trouble_ = *state;
}

std::optional<SourceState> StateTally::Total() const {
  if (working_ + troubled_ == 0) return std::nullopt;
  SourceState total = troubled_ > 0 ? first_trouble_ : first_working_;
  if (troubled_ > 0 && working_ > 0) total.state = state::kDegraded;
  if (troubled_ > 1) {
    total.reason +=
        "; " + Counted(troubled_ - 1, "other process is", "other processes are") + " not recorded";
  } else if (troubled_ == 0 && working_ > 1) {
    total.reason += " and " + Counted(working_ - 1, "other process", "other processes");
  }
  return total;
}

ProbeHub::ProbeHub(BoardRoot root, Timebase& clock, const fs::path& runtime_dir)
    : root_(std::move(root)),
      clock_(clock),
      runtime_dir_(runtime_dir),
      epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  Announce(Api::kNvtx);
  listener_ = ListenLocal(runtime_dir / pool::kSocketName, SOCK_SEQPACKET);
  Watch(listener_.get(), nullptr);
}

ProbeHub::~ProbeHub() {
  unlink((runtime_dir_ / pool::kSocketName).c_str());
  unlink((runtime_dir_ / pool::kControlFileName).c_str());
}

void ProbeHub::Watch(int fd, Peer* peer) {
  epoll_event event{.events = EPOLLIN, .data = {.ptr = peer}};
  if (epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) != 0) ThrowErrno("cannot watch a probe");
}

void ProbeHub::Serve() {
  std::array<epoll_event, 64> events{};
  const int count = epoll_wait(epoll_.get(), events.data(), events.size(), 0);
  clock_.Sync();
  for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
    event.data.ptr ? Receive(*static_cast<Peer*>(event.data.ptr)) : Accept();
  }
  if (!run(Api::kNvtx) && !run(Api::kCuda)) ForgetDeparted(RawTime::max());
}

void ProbeHub::Accept() {
  while (
      UniqueFd socket{accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
    if (peers_.size() >= kMaxPeers) ForgetDeparted(RawTime::max());
    if (peers_.size() >= kMaxPeers) {
      const RawTime now = RawClock::Now();
      for (const Api api : kApis) {
        if (!run(api)) continue;
        run(api)->recording.sink.AddGap(
            {now, now, std::nullopt, fmt::format("over {} processes are probed", kMaxPeers)});
      }
      continue;
    }
    const Pid pid{PeerCredentials(socket.get()).pid};
    Peer& peer = peers_.emplace_back(Peer{std::move(socket), pid});
    Watch(peer.socket.get(), &peer);
    Receive(peer);
  }
}

void ProbeHub::Receive(Peer& peer) {
  const LocalMessage message = ReceiveLocal(peer.socket.get());
  if (message.is_end) {
    peer.socket = UniqueFd();
    if (peer.process) peer.process->NoteDeparture();
  } else if (peer.process) {
    peer.process->Drain();
  } else if (message.arrived && !peer.refusal) {
    Greet(peer, message.descriptor);
  }
}

void ProbeHub::Greet(Peer& peer, const UniqueFd& memory) {
  try {
    if (!memory) throw std::runtime_error("it could not make shared memory");
    peer.process = std::make_unique<ProbedProcess>(root_, clock_, peer.pid, memory.get());
  } catch (const std::runtime_error& error) {
    peer.refusal = {
        state::kFailed,
        fmt::format("pid {} cannot be recorded: {}", static_cast<int>(peer.pid), error.what()),
        "restart it under this version's tegraprofctl run, with ulimit -f over 17 MB"};
    spdlog::debug("{}", peer.refusal->reason);
    return;
  }
  for (const Api api : kApis) {
    if (run(api)) peer.process->Record(api, &run(api)->recording);
  }
  peer.process->SetControl(Control());
  Poke(peer.socket);
}

void ProbeHub::ForgetDeparted(RawTime before) {
  peers_.remove_if([&](const Peer& peer) {
    if (peer.socket || (peer.process && peer.process->departed_at() >= before)) return false;
    for (const Api api : kApis) {
      if (run(api)) run(api)->forgotten.Add(StateOf(peer, api));
    }
    if (peer.process && run(Api::kNvtx)) {
      peer.process->DescribeOpenRanges(run(Api::kNvtx)->recording.sink);
    }
    return true;
  });
}

uint32_t ProbeHub::Control() const {
  uint32_t control = 0;
  if (run(Api::kNvtx)) control |= pool::kRecordNvtx;
  if (run(Api::kCuda)) control |= pool::kRecordCuda;
  if (!clock_.counter_is_reliable()) control |= pool::kStampWithRawClock;
  return control;
}

// The file comes first: a process that read the old word has connected by now, and is told below
// or when it is greeted.
void ProbeHub::Announce(Api api) {
  const uint32_t control = Control();
  try {
    ReplaceFile(runtime_dir_ / pool::kControlFileName,
                {reinterpret_cast<const char*>(&control), sizeof control});
  } catch (const std::system_error& error) {
    spdlog::error("new processes may lose their first events: {}", error.what());
  }
  for (const Peer& peer : peers_) {
    if (!peer.process) continue;
    peer.process->Record(api, run(api) ? &run(api)->recording : nullptr);
    peer.process->SetControl(control);
    Poke(peer.socket);
  }
}

void ProbeHub::Start(Api api, EventSink& sink) {
  Poll();  // Clears out what an earlier capture left.
  run(api).emplace(Run{{sink, RawClock::Now()}});
  Announce(api);
}

void ProbeHub::Stop(Api api) {
  run(api).reset();
  Announce(api);
  if (!run(Api::kNvtx) && !run(Api::kCuda)) ForgetDeparted(RawTime::max());
}

void ProbeHub::Poll() {
  const RawTime now = RawClock::Now();
  Accept();  // A process that has already ended must not be missed by a capture that now does.
  for (const Peer& peer : peers_) {
    if (peer.process) peer.process->Drain();
  }
  ForgetDeparted(now - kLinger);
  polled_at_ = now;
}

void ProbeHub::FlushCuda(bool forced) {
  for (const Peer& peer : peers_) {
    if (peer.process && forced) peer.process->RequestForcedFlush();
    Poke(peer.socket);
  }
}

std::optional<SourceState> ProbeHub::StateOf(const Peer& peer, Api api) {
  return peer.process ? peer.process->State(api) : peer.refusal;
}

std::optional<SourceState> ProbeHub::State(Api api) const {
  StateTally tally = run(api) ? run(api)->forgotten : StateTally();
  for (const Peer& peer : peers_) tally.Add(StateOf(peer, api));
  return tally.Total();
}

void ProbeHub::DescribeOpenRanges(EventSink& sink) {
  for (const Peer& peer : peers_) {
    if (peer.process) peer.process->DescribeOpenRanges(sink);
  }
}

RawTime ProbeHub::CompleteUntil(Api api) const {
  RawTime until = polled_at_;
  for (const Peer& peer : peers_) {
    if (peer.process && api == Api::kCuda)
      until = std::min(until, peer.process->cuda_complete_until());
  }
  return until;
}

}  // namespace tegraprof
