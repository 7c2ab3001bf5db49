#include "daemon/server/conversation.h"

#include <spdlog/spdlog.h>

#include <utility>

namespace tegraprof {
namespace {

constexpr size_t kMaxRequestBytes = size_t{16} << 10;
constexpr size_t kOutputBytes = size_t{256} << 10;

}  // namespace

Conversation::Conversation(Recorder& recorder, std::string client, bool may_record)
    : recorder_(recorder),
      client_(std::move(client)),
      may_record_(may_record),
      parser_(kMaxRequestBytes) {}

Conversation::~Conversation() {
  if (!capture_) return;
  if (capture_->exhausted()) {
    spdlog::info("capture for {} ended", client_);
  } else {
    spdlog::warn("{} left in the middle of its capture", client_);
  }
}

void Conversation::Receive(std::string_view bytes) {
  if (refused_) return;
  parser_.Append(bytes);
  for (wire::Frame request; !refused_;) {
    const FrameParser::Result result = parser_.Next(request);
    if (result == FrameParser::Result::kNeedMore) return;
    if (result == FrameParser::Result::kDamaged) {
      Refuse("the request is not a tegraprof frame of at most 16 KiB");
    } else if (answers_.size() > kOutputBytes) {
      Refuse("the client asks without reading the answers");
    } else {
      Answer(request);
    }
  }
}

void Conversation::Answer(const wire::Frame& request) {
  if (!greeted_)
    return request.has_hello() ? Greet(request.hello()) : Refuse("Hello must come first");
  if (capture_) {
    if (request.has_stop_request()) capture_->Stop("");
  } else if (request.has_status_request()) {
    answers_ += EncodeFrame(recorder_.KeyFrame());
  } else if (request.has_start_request()) {
    Start(request.start_request());
  }
}

void Conversation::Greet(const wire::Hello& offer) {
  if (offer.oldest_format() > kFormat || offer.newest_format() < kFormat) {
    return Refuse(
        fmt::format("the daemon speaks format {} and the client {} to {}; upgrade the older",
                    kFormat, offer.oldest_format(), offer.newest_format()));
  }
  wire::Frame answer = HelloFrame();
  for (const std::string& name : recorder_.SourceNames()) answer.mutable_hello()->add_sources(name);
  answer.mutable_hello()->set_may_record(may_record_);
  answers_ += EncodeFrame(answer);
  greeted_ = true;
}

void Conversation::Start(const wire::StartRequest& request) {
  if (!may_record_) return Refuse("only root and the group tegraprof may record", true);
  capture_ = recorder_.Begin({request.sources().begin(), request.sources().end()});
  spdlog::info("capture for {} began", client_);
}

void Conversation::Refuse(const std::string& reason, bool not_permitted) {
  spdlog::debug("refused {}: {}", client_, reason);
  wire::Frame frame;
  frame.mutable_refusal()->set_reason(reason);
  frame.mutable_refusal()->set_not_permitted(not_permitted);
  answers_ += EncodeFrame(frame);
  refused_ = true;
  capture_.reset();
}

void Conversation::End(const std::string& reason) {
  if (capture_) {
    capture_->Stop(reason);
  } else if (!refused_) {
    Refuse(reason);
  }
}

std::string Conversation::TakeOutput() {
  std::string output = std::exchange(answers_, {});
  while (capture_ && output.size() < kOutputBytes) {
    const FrameBytes frame = capture_->NextFrame();
    if (!frame) break;
    output += *frame;
  }
  return output;
}

bool Conversation::is_over() const {
  return answers_.empty() && (refused_ || (capture_ && capture_->exhausted()));
}

}  // namespace tegraprof
