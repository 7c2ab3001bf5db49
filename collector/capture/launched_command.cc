#include "collector/capture/launched_command.h"

#include <algorithm>
#include <csignal>

#include "base/text.h"
#include "link/keys.h"

namespace tegraprof {
namespace {

constexpr int kEndingSignals[] = {SIGINT, SIGTERM, SIGKILL};
constexpr auto kPatience = std::chrono::seconds(10);

std::vector<std::string> LaunchArguments(const LaunchOptions& options, const std::string& token) {
  std::vector<std::string> arguments{"launch", token};
  if (options.with_sudo) arguments.emplace_back("--sudo");
  arguments.emplace_back("--");
  const auto add = [&](const std::string& word) { arguments.push_back('x' + ToHex(word)); };
  if (options.folder) add("--cwd=" + *options.folder);
  for (const std::string& variable : options.variables) add("--env=" + variable);
  add("--");
  std::for_each(options.command.begin(), options.command.end(), add);
  return arguments;
}

}  // namespace

LaunchedCommand::LaunchedCommand(EventLoop& loop, const LaunchOptions& options, Ssh* ssh,
                                 std::function<void(const std::string&)> say)
    : options_(options),
      ssh_(ssh),
      say_(std::move(say)),
      token_(RandomToken()),
      // A terminal would garble output that goes to a file, but sudo may need one to ask.
      has_remote_terminal_(ssh && HasTerminal() && (isatty(STDOUT_FILENO) || options.with_sudo)),
      process_(Control(LaunchArguments(options, token_),
                       has_remote_terminal_ ? Ssh::Input::kTerminal : Ssh::Input::kPassed),
               // Ctrl-C would end an ssh with no terminal, and not the command.
               ssh && !has_remote_terminal_ ? ChildProcess::Kind::kBackground
                                            : ChildProcess::Kind::kForeground),
      insist_(loop) {}

std::vector<std::string> LaunchedCommand::Control(const std::vector<std::string>& arguments,
                                                  Ssh::Input input) const {
  if (ssh_) return ssh_->Command(arguments, input);
  std::vector<std::string> words{ProgramFolder() / "tegraprofctl"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  return words;
}

void LaunchedCommand::End() {
  if (has_ended()) return;
  if (signals_sent_ == std::size(kEndingSignals)) {
    say_("The command cannot be reached, and may still be running");
    return process_.Signal(SIGKILL);
  }
  const int signal = kEndingSignals[signals_sent_++];
  if (signal != SIGINT) {
    say_(std::string("The command has not ended; sending ") +
         (signal == SIGTERM ? "SIGTERM" : "SIGKILL"));
  }
  messengers_.emplace_back(Control({"signal", token_, std::to_string(signal)}, Ssh::Input::kNone),
                           ChildProcess::Kind::kBackground);
  insist_.After(kPatience, [this] { End(); });
}

void LaunchedCommand::NoteCtrlC() {
  if (ssh_ || is_ending()) return End();
  signals_sent_ = 1;
  insist_.After(kPatience, [this] { End(); });
}

wire::CommandResult LaunchedCommand::Result() {
  const int status = process_.Wait();
  const int signal =
      status > kSignalledStatus && status - kSignalledStatus < NSIG ? status - kSignalledStatus : 0;
  wire::CommandResult result;
  result.set_program(options_.command.front());
  result.set_exit_status(status);
  result.set_signal(signal);
  // On the device's terminal, Ctrl-C goes past us.
  result.set_interrupted(is_ending() || (has_remote_terminal_ && signal == SIGINT));
  return result;
}

bool LaunchedCommand::Failed() {
  const wire::CommandResult result = Result();
  const bool ended_as_asked =
      result.interrupted() &&
      std::count(std::begin(kEndingSignals), std::end(kEndingSignals), result.signal()) > 0;
  return result.exit_status() != 0 && !ended_as_asked;
}

}  // namespace tegraprof
