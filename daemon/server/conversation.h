#pragma once

#include <string>

#include "daemon/stream/recorder.h"
#include "proto/framing.h"

namespace tegraprof {

// The daemon's side of the protocol with one client: bytes in and bytes out, with no socket.
class Conversation {
 public:
  Conversation(Recorder& recorder, std::string client, bool may_record);
  Conversation(const Conversation&) = delete;
  ~Conversation();

  void Receive(std::string_view bytes);

  // Empty when there is nothing to send for now.
  std::string TakeOutput();

  // Nothing will follow what TakeOutput has returned.
  bool is_over() const;

  // Ends a capture in good order, or else the conversation.
  void End(const std::string& reason);

 private:
  void Answer(const wire::Frame& request);
  void Greet(const wire::Hello& offer);
  void Start(const wire::StartRequest& request);
  void Refuse(const std::string& reason, bool not_permitted = false);

  Recorder& recorder_;
  const std::string client_;
  const bool may_record_;
  FrameParser parser_;
  std::string answers_;
  bool greeted_ = false;
  bool refused_ = false;
  std::unique_ptr<Recorder::Capture> capture_;
};

}  // namespace tegraprof
