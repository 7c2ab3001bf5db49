#pragma once

#include <string_view>

#include "collector/capture/capture_options.h"

namespace tegraprof {

// Where one capture and its reports go. Nothing in it is touched before the first frame, and a
// folder made for a capture that never began is removed again.
class OutputFolder {
 public:
  // Throws if the folder cannot be written, or holds results that the user did not ask to replace.
  explicit OutputFolder(const CaptureOptions& options);
  OutputFolder(const OutputFolder&) = delete;
  ~OutputFolder();

  const fs::path& path() const { return path_; }
  const fs::path& capture_file() const { return capture_file_; }
  bool has_capture() const { return static_cast<bool>(file_); }

  void AppendFrame(std::string_view bytes);

 private:
  std::vector<fs::path> EarlierResults() const;

  fs::path path_;
  fs::path capture_file_;
  const bool force_;
  bool created_ = false;
  UniqueFd file_;
};

}  // namespace tegraprof
