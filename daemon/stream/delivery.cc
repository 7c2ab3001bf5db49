#include "daemon/stream/delivery.h"

namespace tegraprof {

FrameBytes Delivery::Next() {
  if (sent_ == kept_.size()) {
    FrameBytes frame = kept_bytes_ < window_bytes_ ? capture_->NextFrame() : nullptr;
    if (!frame) return nullptr;
    kept_bytes_ += frame->size();
    kept_.push_back(std::move(frame));
  }
  return kept_[sent_++];
}

bool Delivery::Acknowledge(uint64_t frames) {
  if (frames < acknowledged_ || frames - acknowledged_ > kept_.size()) return false;
  for (; acknowledged_ < frames; ++acknowledged_) {
    kept_bytes_ -= kept_.front()->size();
    kept_.pop_front();
    if (sent_ > 0) --sent_;
  }
  return true;
}

}  // namespace tegraprof
