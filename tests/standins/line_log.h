// A log that several processes can share and that survives a crash: one write for each line.

#ifndef TESTS_STANDINS_LINE_LOG_H_
#define TESTS_STANDINS_LINE_LOG_H_

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace standin {

// Never closed, since exit handlers and other threads write to it until the process is gone.
class LineLog {
 public:
  // Logs to the file that the environment variable names, or nowhere if it is not set.
  explicit LineLog(const char* variable) {
    const char* path = std::getenv(variable);
    if (path == nullptr || *path == '\0') return;
    fd_ = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (fd_ < 0) std::perror(path);
  }

  // The format must end in a newline.
  void Print(const char* format, auto... values) const {
    if (fd_ < 0) return;
    char* line = nullptr;
    const int length = asprintf(&line, format, values...);
    if (length < 0) std::abort();
    if (write(fd_, line, length) != length) std::perror("stand-in log");
    std::free(line);
  }

 private:
  int fd_ = -1;
};

}  // namespace standin

#endif  // TESTS_STANDINS_LINE_LOG_H_
