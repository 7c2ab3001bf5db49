// Runs a workload from its arguments, one command each, or with none from the lines of stdin.
// Every command is answered by one line on stdout once it is done, so a test need never sleep.

#ifndef TESTS_STANDINS_COMMAND_LOOP_H_
#define TESTS_STANDINS_COMMAND_LOOP_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace standin {

// What follows a command's name. Asking for something that is not there throws.
class Arguments {
 public:
  explicit Arguments(std::string_view line) : rest_(line) {}

  bool Empty() const { return rest_.empty(); }
  std::string Word();
  int64_t Number();
  int64_t NumberOr(int64_t otherwise) { return Empty() ? otherwise : Number(); }
  // All that is left, with each \xNN replaced by that byte.
  std::string Text();

 private:
  std::string_view rest_;
};

// Returns the answer; throws if the command is unknown or wrong.
using Interpreter = std::function<std::string(const std::string& command, Arguments& arguments)>;

inline constexpr char kOk[] = "ok";

// Returns the exit status: 0, or 2 after answering "error: ..." to a wrong command.
int RunCommands(int argc, char** argv, const Interpreter& interpreter);

void Answer(const std::string& answer);

// Runs `body` in a forked child, which then calls exit(). Waits for it, and returns its pid.
int RunInChild(const std::function<void()>& body);

// Runs `body` on that many new threads at once, and waits for them.
void RunOnThreads(int64_t count, const std::function<void()>& body);

// If `command` is crash, _exit [CODE] or exit [CODE], answers "ok" and ends the process that way.
void EndIfAsked(const std::string& command, Arguments& arguments);

}  // namespace standin

#endif  // TESTS_STANDINS_COMMAND_LOOP_H_
