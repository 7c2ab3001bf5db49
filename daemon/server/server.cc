#include "daemon/server/server.h"

#include <grp.h>
#include <spdlog/spdlog.h>

// Boost 1.74 uses std::exchange without including it.
#include <utility>
//
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>

#include "base/errors.h"
#include "base/local_socket.h"
#include "base/runtime_dir.h"
#include "base/text.h"
#include "daemon/server/conversation.h"
#include "daemon/server/service_manager.h"

namespace tegraprof {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using Error = boost::system::error_code;
using Socket = asio::generic::stream_protocol::socket;
using LocalProtocol = asio::local::stream_protocol;
using asio::ip::tcp;

constexpr size_t kMaxClients = 64;
constexpr auto kShutdownLimit = 5s;

bool MayRecord(int socket) {
  const uid_t uid = PeerCredentials(socket).uid;
  if (uid == 0 || uid == geteuid()) return true;
  const group* administrators = getgrnam("tegraprof");
  return administrators && PeerIsInGroup(socket, administrators->gr_gid);
}

struct Client {
  explicit Client(Socket accepted) : socket(std::move(accepted)) {}

  Socket socket;
  std::optional<Conversation> conversation;  // Unset once the client is dropped.
  std::array<char, 4096> input{};
  std::string output;  // Not empty while a write is under way.
};
using ClientPtr = std::shared_ptr<Client>;

class Server {
 public:
  Server(const ServerSettings& settings, Recorder& recorder)
      : settings_(settings), recorder_(recorder), watched_(io_, dup(settings.watched_descriptor)) {}

  void Run() {
    if (settings_.listen) Listen(*settings_.listen);
    const fs::path control = settings_.runtime_dir / kControlSocketName;
    local_.assign(LocalProtocol(), ListenLocal(control, SOCK_STREAM).Release());
    Accept(local_);
    Watch();
    if (const auto period = service::WatchdogPeriod()) FeedWatchdog(*period);
    signals_.async_wait([this](const Error&, int) { ShutDown(); });
    spdlog::info("ready; {}", reachable_);
    FollowCaptures();
    service::NotifyReady();
    io_.run();
    unlink(control.c_str());
  }

 private:
  void Listen(const HostPort& address) {
    try {
      network_ = tcp::acceptor(io_, {asio::ip::make_address(address.host), address.port});
    } catch (const boost::system::system_error& error) {
      ThrowErrno("cannot listen on " + FormatHostPort(address), error.code().value());
    }
    reachable_ = "listening on " +
                 FormatHostPort({address.host, network_.local_endpoint().port()}) +
                 " with no encryption or keys";
    Accept(network_);
  }

  template <typename Acceptor>
  void Accept(Acceptor& acceptor) {
    acceptor.async_accept([this, &acceptor](const Error& error, auto socket) {
      if (!acceptor.is_open()) return;
      if (!error) {
        Admit(std::move(socket));
        return Accept(acceptor);
      }
      // Out of descriptors, most likely, which trying again at once would not mend.
      auto pause = std::make_shared<asio::steady_timer>(io_, 1s);
      pause->async_wait([this, &acceptor, pause](const Error&) { Accept(acceptor); });
    });
  }

  template <typename Accepted>
  void Admit(Accepted socket) {
    if constexpr (std::is_same_v<typename Accepted::protocol_type, tcp>) {
      Error ignored;
      const tcp::endpoint peer = socket.remote_endpoint(ignored);
      socket.set_option(tcp::no_delay(true), ignored);
      Converse(std::move(socket), FormatHostPort({peer.address().to_string(), peer.port()}), true);
    } else {
      const int fd = socket.native_handle();
      const ucred peer = PeerCredentials(fd);
      Converse(std::move(socket), fmt::format("pid {} of uid {}", peer.pid, peer.uid),
               MayRecord(fd));
    }
  }

  void Converse(Socket socket, const std::string& name, bool may_record) {
    const auto client = std::make_shared<Client>(std::move(socket));
    client->conversation.emplace(recorder_, name, may_record);
    clients_.insert(client);
    if (clients_.size() > kMaxClients) {
      client->conversation->End(fmt::format("it has {} clients already", kMaxClients));
    }
    Read(client);
    Write(client);
  }

  void Read(const ClientPtr& client) {
    client->socket.async_read_some(asio::buffer(client->input),
                                   [this, client](const Error& error, size_t count) {
                                     if (error || !client->conversation) return Drop(client);
                                     client->conversation->Receive({client->input.data(), count});
                                     FollowCaptures();
                                     Read(client);
                                     Write(client);
                                   });
  }

  void Write(const ClientPtr& client) {
    if (!client->conversation || !client->output.empty()) return;
    client->output = client->conversation->TakeOutput();
    if (client->output.empty()) {
      if (client->conversation->is_over()) Drop(client);
      return;
    }
    asio::async_write(client->socket, asio::buffer(client->output),
                      [this, client](const Error& error, size_t) {
                        client->output.clear();
                        error ? Drop(client) : Write(client);
                      });
  }

  void Drop(const ClientPtr& client) {
    Error ignored;
    client->conversation.reset();
    client->socket.close(ignored);
    clients_.erase(client);
    FollowCaptures();
    if (stopping_ && clients_.empty()) io_.stop();
  }

  void WriteToAll() {
    for (const ClientPtr& client : std::set(clients_)) Write(client);
  }

  // Ticks only while there are captures, so that an idle daemon sleeps.
  void FollowCaptures() {
    const size_t captures = recorder_.captures();
    if (std::exchange(announced_captures_, captures) != captures) {
      const std::string doing =
          captures == 0 ? "Idle" : "Recording for " + Counted(captures, "collector", "collectors");
      service::NotifyStatus(doing + "; " + reachable_);
    }
    if (captures == 0 || std::exchange(ticking_, true)) return;
    tick_.expires_after(Recorder::kTickPeriod);
    tick_.async_wait([this](const Error&) {
      ticking_ = false;
      recorder_.Tick();
      WriteToAll();
      FollowCaptures();
    });
  }

  void Watch() {
    watched_.async_wait(asio::posix::stream_descriptor::wait_read, [this](const Error& error) {
      if (error) return;
      settings_.on_readable();
      WriteToAll();
      Watch();
    });
  }

  void FeedWatchdog(Nanos period) {
    service::NotifyAlive();
    watchdog_.expires_after(period);
    watchdog_.async_wait([this, period](const Error&) { FeedWatchdog(period); });
  }

  void ShutDown() {
    service::NotifyStopping();
    stopping_ = true;
    local_.close();
    network_.close();
    for (const ClientPtr& client : clients_) client->conversation->End("the daemon was stopped");
    WriteToAll();
    deadline_.expires_after(clients_.empty() ? 0s : kShutdownLimit);
    deadline_.async_wait([this](const Error&) { io_.stop(); });
  }

  const ServerSettings& settings_;
  Recorder& recorder_;
  asio::io_context io_{1};
  asio::signal_set signals_{io_, SIGTERM, SIGINT, SIGHUP};
  LocalProtocol::acceptor local_{io_};
  tcp::acceptor network_{io_};
  asio::posix::stream_descriptor watched_;
  asio::steady_timer tick_{io_};
  asio::steady_timer watchdog_{io_};
  asio::steady_timer deadline_{io_};
  std::set<ClientPtr> clients_;
  std::string reachable_ = "local clients only, since the network needs --insecure";
  std::optional<size_t> announced_captures_;
  bool ticking_ = false;
  bool stopping_ = false;
};

}  // namespace

void Serve(const ServerSettings& settings, Recorder& recorder) { Server(settings, recorder).Run(); }

}  // namespace tegraprof
