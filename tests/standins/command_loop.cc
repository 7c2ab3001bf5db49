#include "tests/standins/command_loop.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <thread>
#include <vector>

namespace standin {
namespace {

template <typename Integer>
bool ParseWhole(std::string_view text, Integer& value, int base) {
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value, base);
  return parsed.ec == std::errc() && parsed.ptr == end;
}

// Unbuffered, because a forked child's exit() would rewind a stdio stream that it shares with us.
bool ReadLine(std::string& line) {
  line.clear();
  for (;;) {
    char byte = 0;
    const ssize_t count = read(STDIN_FILENO, &byte, 1);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return !line.empty();
    if (byte == '\n') return true;
    line += byte;
  }
}

}  // namespace

std::string Arguments::Word() {
  if (Empty()) throw std::invalid_argument("an argument is missing");
  const size_t space = rest_.find(' ');
  std::string word(rest_.substr(0, space));
  rest_.remove_prefix(space == std::string_view::npos ? rest_.size() : space + 1);
  return word;
}

int64_t Arguments::Number() {
  const std::string word = Word();
  int64_t number = 0;
  if (!ParseWhole(word, number, 10)) throw std::invalid_argument(word + " is not a number");
  return number;
}

std::string Arguments::Text() {
  std::string text;
  while (!Empty()) {
    uint8_t byte = 0;
    const bool escape =
        rest_.size() >= 4 && rest_.starts_with("\\x") && ParseWhole(rest_.substr(2, 2), byte, 16);
    text += escape ? static_cast<char>(byte) : rest_.front();
    rest_.remove_prefix(escape ? 4 : 1);
  }
  return text;
}

void Answer(const std::string& answer) {
  std::puts(answer.c_str());
  std::fflush(stdout);
}

int RunCommands(int argc, char** argv, const Interpreter& interpreter) {
  std::string line;
  try {
    for (int next = 1; argc > 1 ? next < argc : ReadLine(line); ++next) {
      if (argc > 1) line = argv[next];
      if (argc == 1 && line.empty()) continue;
      Arguments arguments(line);
      const std::string command = arguments.Word();
      Answer(interpreter(command, arguments));
    }
  } catch (const std::exception& error) {
    Answer("error: " + line + ": " + error.what());
    return 2;
  }
  return 0;
}

int RunInChild(const std::function<void()>& body) {
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot fork");
  if (child == 0) {
    body();
    std::exit(0);
  }
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) throw std::runtime_error("the child's wait status is " + std::to_string(status));
  return child;
}

void RunOnThreads(int64_t count, const std::function<void()>& body) {
  std::vector<std::jthread> threads;
  for (; count > 0; --count) threads.emplace_back(body);
}

void EndIfAsked(const std::string& command, Arguments& arguments) {
  if (command != "crash" && command != "_exit" && command != "exit") return;
  const auto status = static_cast<int>(arguments.NumberOr(0));
  Answer(kOk);
  if (command == "crash") kill(getpid(), SIGKILL);
  if (command == "_exit") _exit(status);
  std::exit(status);
}

}  // namespace standin
