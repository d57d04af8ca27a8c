#include "adaptor/host.h"

#include "adaptor/device_server.h"
#include "adaptor/protocol.h"
#include "base/backoff.h"
#include "base/exceptions.h"
#include "base/log.h"
#include "base/task_group.h"
#include "net/grpc.h"

namespace cuttle::adaptor {
namespace {

constexpr std::size_t max_limb_connections = 64;
constexpr Duration register_timeout = 15s;
constexpr Duration slowest_registration = 1s;

class DriverHost final : public Host {
 public:
  DriverHost(std::unique_ptr<driver::Driver> driver, RegisterRequest registration, Path limb_path,
             net::ListenerPtr listener)
      : driver_(std::move(driver)),
        registration_(std::move(registration)),
        limb_path_(std::move(limb_path)),
        listener_(std::move(listener)) {}

  Task<void> run(Context ctx) override {
    TaskGroup shared{Context(ctx.loop())};  // not stopped with `ctx`: it must outlast the sessions
    shared.spawn(run_driver(shared.context()));
    TaskGroup registrar(ctx);
    registrar.spawn(stay_registered(registrar.context()));
    co_await net::serve_connections(ctx, std::move(listener_), max_limb_connections,
                                    std::bind_front(&DriverHost::serve_limb, this));
    co_await registrar.stop();
    co_await shared.stop();
  }

 private:
  Task<void> run_driver(Context ctx) {
    do {
      try {
        co_return co_await driver_->run(ctx);
      } catch (...) {
        log::error("the driver failed",
                   {{"adaptor", registration_.name}, {"error", current_exception_error().message}});
      }
    } while (co_await sleep_for(ctx, 5s));
  }

  Task<void> serve_limb(Context ctx, net::StreamPtr stream) {
    ++limb_connections_;
    const net::GrpcHandler connect = [this](Context call_ctx, net::GrpcCall& call) {
      return serve_device(std::move(call_ctx), call, *driver_);
    };
    co_await net::serve_grpc(ctx, std::move(stream), {{std::string(connect_method), connect}});
    if (--limb_connections_ == 0) {
      limb_lost_.notify_all();
    }
  }

  Task<void> stay_registered(Context ctx) {
    Backoff retry(20ms, slowest_registration);
    std::string last_problem;
    do {
      const Instant started = ctx.now();
      const auto registered = co_await register_until_lost(ctx);
      if (ctx.now() - started > slowest_registration) {
        retry.reset();
      }
      const std::string problem = registered ? "" : registered.error().message;
      if (std::exchange(last_problem, problem) != problem && !registered && !ctx.stop_requested()) {
        log::write(registered.error().code == Code::unavailable ? log::Level::info : log::Level::warn,
                   "waiting for a limb", {{"adaptor", registration_.name}, {"error", problem}});
      }
    } while (co_await sleep_for(ctx, retry.next()));
  }

  // The connection is kept after the call, because its end is the news that the limb has gone.
  Task<Result<void>> register_until_lost(Context ctx) {
    net::GrpcChannel channel(
        ctx.loop(), CO_TRY(co_await net::connect_unix(ctx.with_timeout(register_timeout), limb_path_)));
    TaskGroup connection(ctx);
    connection.spawn(carry(channel, connection));
    const auto reply = co_await channel.call(ctx.with_timeout(register_timeout), std::string(register_method),
                                             encode(registration_));
    if (reply) {
      log::debug("registered with the limb", {{"adaptor", registration_.name}});
      // A limb that hangs up on the adaptor has forgotten it as well.
      std::ignore = co_await limb_lost_.wait(connection.context());
    }
    co_await connection.stop();
    co_return reply ? Result<void>() : fail(reply.error());
  }

  static Task<void> carry(net::GrpcChannel& channel, TaskGroup& connection) {
    std::ignore = co_await channel.run(connection.context());
    connection.request_stop();
  }

  std::unique_ptr<driver::Driver> driver_;
  RegisterRequest registration_;
  Path limb_path_;
  net::ListenerPtr listener_;
  std::size_t limb_connections_ = 0;
  Signal limb_lost_;
};

}  // namespace

Result<std::unique_ptr<Host>> listen_for_limb(EventLoop& loop, const Path& socket_folder,
                                              std::unique_ptr<driver::Driver> driver) {
  RegisterRequest registration{.name = fmt::format("adaptors.edge.cattle.io/{}", driver->id()),
                               .version = std::string(protocol_version),
                               .endpoint = fmt::format("{}.sock", driver->id())};
  TRY(validate(registration));
  TRY(make_private_folder(socket_folder));
  auto listener = TRY(net::listen_unix(loop, socket_folder / registration.endpoint));
  return std::make_unique<DriverHost>(std::move(driver), std::move(registration), socket_folder / limb_socket,
                                      std::move(listener));
}

}  // namespace cuttle::adaptor
