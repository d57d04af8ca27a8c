#include "runtime/manager.h"

#include "base/log.h"
#include "net/http_server.h"
#include "runtime/metrics.h"

namespace cuttle::runtime {

Manager::Manager(EventLoop& loop, client::Client client, std::string component)
    : loop_(loop), client_(client), events_(loop, client, std::move(component)) {
  add(Stage::servers, std::bind_front(&EventRecorder::run, &events_));
}

Controller& Manager::add_controller(Controller::Options options, Reconciler reconciler) {
  Controller& controller = controllers_.emplace_back(loop_, std::move(options), std::move(reconciler));
  add(Stage::controllers, std::bind_front(&Controller::run, &controller));
  return controller;
}

void Manager::add(Stage stage, Runnable runnable) {
  stages_.at(std::to_underlying(stage)).push_back(std::move(runnable));
}

Result<void> Manager::serve_metrics(const net::HostPort& address) {
  auto listener = std::make_shared<net::ListenerPtr>(TRY(net::listen_tcp(loop_, address)));
  log::info("serving metrics", {{"address", to_string((*listener)->address())}});
  add(Stage::servers, [this, listener](Context ctx) {
    return net::serve_http(std::move(ctx), std::move(*listener), {.max_connections = 64},
                           std::bind_front(answer_metrics_request, std::cref(controllers_)));
  });
  return {};
}

Task<void> Manager::run(Context ctx) {
  const Context unstopped(loop_);  // each stage is stopped in its turn, not all at once by `ctx`
  TaskGroup servers(unstopped);
  TaskGroup caches(unstopped);
  TaskGroup controllers(unstopped);
  if (co_await start(ctx, Stage::servers, servers) && co_await start(ctx, Stage::caches, caches) &&
      co_await start(ctx, Stage::controllers, controllers)) {
    co_await until_stopped(ctx);
  }
  for (TaskGroup* group : {&controllers, &caches, &servers}) {
    co_await group->stop();
  }
}

Task<Result<void>> Manager::start(Context ctx, Stage stage, TaskGroup& group) {
  for (const Runnable& runnable : stages_.at(std::to_underlying(stage))) {
    group.spawn(runnable(group.context()));
  }
  if (stage == Stage::caches) {
    for (const auto& informer : informers_) {
      CO_TRY(co_await informer->wait_until_synced(ctx));
    }
  }
  co_return {};
}

}  // namespace cuttle::runtime
