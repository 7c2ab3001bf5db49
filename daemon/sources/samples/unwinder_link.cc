#include "daemon/sources/samples/unwinder_link.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>

#include <csignal>

#include "base/errors.h"
#include "base/packets.h"

namespace tegraprof {
namespace {

constexpr size_t kMostWaitingBytes = size_t{24} << 20;
constexpr size_t kWaitingOverhead = 1024;
constexpr size_t kLargestAnswer = 128 << 10;
constexpr auto kLongestSilence = std::chrono::seconds(60);
constexpr int kMostFailures = 5;

}  // namespace

bool UnwinderLink::Add(Task task, PerfSample sample, AddressSpace space) {
  if (waiting_bytes_ > kMostWaitingBytes) return false;
  if (waiting_.empty()) heard_at_ = RawClock::Now();
  // This sample may be all that keeps its space.
  const size_t mappings = waiting_.empty() || waiting_.back().space != space ? space->size() : 0;
  const size_t bytes =
      kWaitingOverhead + sample.state.stack().size() + 2 * mappings * sizeof(CodeMapping);
  waiting_bytes_ += bytes;
  waiting_.push_back({{std::move(task), sample.time, sample.cpu}, {}, std::move(space), bytes});
  *waiting_.back().request.mutable_sample() = std::move(sample.state);
  return true;
}

void UnwinderLink::CloseFiles(const std::vector<uint32_t>& ids) {
  for (const uint32_t id : ids) {
    if (open_files_.erase(id) > 0) files_to_close_.push_back(id);
  }
}

std::optional<RawTime> UnwinderLink::waiting_since() const {
  return waiting_.empty() ? std::nullopt : std::optional(waiting_.front().sample.time);
}

void UnwinderLink::Launch() {
  int ends[2] = {};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
    ThrowErrno("cannot make a socket");
  socket_ = UniqueFd(ends[0]);
  const UniqueFd far_end(ends[1]);
  process_.emplace(std::vector<std::string>{program_}, ChildProcess::Kind::kBackground,
                   ChildProcess::Streams{far_end.get(), STDERR_FILENO, STDERR_FILENO});
  // Its work can wait, so it takes the daemon's priority and not this thread's.
  setpriority(PRIO_PROCESS, process_->pid(), getpriority(PRIO_PROCESS, getpid()));
  heard_at_ = RawClock::Now();
  unwinding::Request request;
  request.set_kernel_symbols(true);
  Send(request, UniqueFd(open(kallsyms_.c_str(), O_RDONLY | O_CLOEXEC)).get());
}

void UnwinderLink::Dismiss() {
  if (process_) process_->Signal(SIGKILL);
  process_.reset();
  open_files_.clear();
  last_sent_.reset();
  sent_ = 0;
}

// The oldest sample is the one that it was working on.
void UnwinderLink::Replace() {
  Dismiss();
  if (++failures_in_a_row_ == kMostFailures)
    throw std::runtime_error(program_.string() + " keeps ending; see the daemon's log");
  if (failures_in_a_row_ > 1 && !waiting_.empty())
    harmful_.insert(waiting_.front().sample.task.pid);
}

bool UnwinderLink::Send(const unwinding::Request& request, int descriptor) {
  request.SerializeToString(&packet_);
  return SendPacket(socket_.get(), packet_, descriptor);
}

// Sends the files that the unwinder lacks, and lists the mappings.
bool UnwinderLink::Describe(const AddressSpace& space, bool with_files, unwinding::Sample& sample) {
  for (const CodeMapping& code : *space) {
    const uint32_t file = code.file && with_files ? code.file->id : 0;
    if (file != 0 && !open_files_.contains(file)) {
      unwinding::Request opening;
      opening.set_open_file(file);
      if (!Send(opening, code.file->descriptor.get())) return false;
      open_files_.insert(file);
    }
    unwinding::Mapping& mapping = *sample.add_mappings();
    mapping.set_start(code.start);
    mapping.set_end(code.end);
    mapping.set_offset(code.offset);
    mapping.set_file(file);
    mapping.set_name(code.name);
  }
  return true;
}

bool UnwinderLink::SendNext() {
  auto& [sample, request, space, bytes] = waiting_[sent_];
  unwinding::Sample& state = *request.mutable_sample();
  const bool is_harmful = harmful_.contains(sample.task.pid);
  state.set_has_last_mappings(space == last_sent_ && !is_harmful);
  *request.mutable_close_files() = {files_to_close_.begin(), files_to_close_.end()};
  const bool is_sent =
      (state.has_last_mappings() || Describe(space, !is_harmful, state)) && Send(request);
  state.mutable_mappings()->DeleteSubrange(0, state.mappings_size());
  if (!is_sent) return false;
  last_sent_ = is_harmful ? nullptr : space;
  files_to_close_.clear();
  ++sent_;
  return true;
}

bool UnwinderLink::Receive(std::vector<StackSample>& unwound) {
  char answer[kLargestAnswer];
  while (true) {
    const ssize_t size = recv(socket_.get(), answer, sizeof answer, MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN)
      return waiting_.empty() || RawClock::Now() - heard_at_ < kLongestSilence;
    if (size <= 0 || sent_ == 0) return false;
    Waiting& oldest = waiting_.front();
    if (!oldest.sample.stack.ParseFromArray(answer, static_cast<int>(size))) return false;
    unwound.push_back(std::move(oldest.sample));
    waiting_bytes_ -= oldest.bytes;
    waiting_.pop_front();
    --sent_;
    heard_at_ = RawClock::Now();
    failures_in_a_row_ = 0;
  }
}

void UnwinderLink::Exchange(Nanos time, std::vector<StackSample>& unwound) {
  const RawTime until = RawClock::Now() + time;
  do {
    if (!process_ && !waiting_.empty()) Launch();
    while (sent_ < waiting_.size() && SendNext()) {
    }
    // Answers can wait for the next round, unless they hold up what is still to be sent.
    pollfd watched{.fd = sent_ < waiting_.size() ? socket_.get() : -1, .events = POLLIN};
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(until - RawClock::Now());
    if (watched.fd >= 0 && sent_ == 0) watched.events |= POLLOUT;
    poll(&watched, 1, std::max(0, static_cast<int>(left.count())));
    if (process_ && !Receive(unwound)) Replace();
  } while (RawClock::Now() < until);
}

}  // namespace tegraprof
