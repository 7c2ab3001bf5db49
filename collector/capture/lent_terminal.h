#pragma once

#include <termios.h>
#include <unistd.h>

namespace tegraprof {

// The user's terminal while ssh has it. It is put back even if ssh is killed.
class LentTerminal {
 public:
  LentTerminal() { tcgetattr(STDIN_FILENO, &usual_); }
  LentTerminal(const LentTerminal&) = delete;
  ~LentTerminal() { tcsetattr(STDIN_FILENO, TCSANOW, &usual_); }

  // ssh would send Ctrl-C to the device, which does nothing when that cannot be reached.
  void TakeCtrlC() const {
    termios raw = usual_;
    tcgetattr(STDIN_FILENO, &raw);
    raw.c_lflag |= ISIG;
    raw.c_cc[VQUIT] = raw.c_cc[VSUSP] = _POSIX_VDISABLE;
    tcsetattr(STDIN_FILENO, TCSANOW, &raw);
  }

 private:
  termios usual_{};
};

}  // namespace tegraprof
