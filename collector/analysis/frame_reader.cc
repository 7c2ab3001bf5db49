#include "collector/analysis/frame_reader.h"

#include <fcntl.h>

#include <algorithm>

#include "base/errors.h"

namespace tegraprof {
namespace {

constexpr uint64_t kBlockBytes = 256 << 10;

}  // namespace

FrameReader::FrameReader(fs::path path, uint64_t size)
    : path_(std::move(path)), fd_(OpenFile(path_, O_RDONLY)), size_(size) {}

bool FrameReader::Next(wire::Frame& frame) {
  skipped_ = 0;
  while (true) {
    const size_t unparsed = parser_.unparsed_bytes();
    const FrameParser::Result result = parser_.Next(frame);
    if (result == FrameParser::Result::kFrame) return true;
    if (result == FrameParser::Result::kNeedMore) {
      if (ReadMore()) continue;
      if (unparsed == 0) return false;
      // A damaged length can reach past the end of the file, over frames that are whole.
      parser_.SkipToNextMarker();
    }
    skipped_ += unparsed - parser_.unparsed_bytes();
  }
}

bool FrameReader::ReadMore() {
  if (read_ == size_) return false;
  block_.resize(std::min(kBlockBytes, size_ - read_));
  const ssize_t count = TEMP_FAILURE_RETRY(read(fd_.get(), block_.data(), block_.size()));
  if (count < 0) ThrowErrno("cannot read " + path_.string());
  read_ += count;
  parser_.Append(std::string_view(block_.data(), count));
  return count > 0;
}

}  // namespace tegraprof
