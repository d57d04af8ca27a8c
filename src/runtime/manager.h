#pragma once

#include <array>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "base/task_group.h"
#include "client/client.h"
#include "net/address.h"
#include "runtime/controller.h"
#include "runtime/events.h"
#include "runtime/informer.h"

namespace cuttle::runtime {

// Owns the parts of one operator. It starts them stage by stage, and stops them in reverse, so that
// nothing outlives what it consumes. Everything is added before `run`.
//
//   auto& links = manager.add_informer<Link>({.resource = links_resource}, decode_link);
//   auto& controller = manager.add_controller({.name = "link"}, reconcile);
//   links.subscribe([&](const auto& key, auto...) { controller.enqueue(key); });
class Manager {
 public:
  enum class Stage {
    servers,
    caches,
    controllers,  // starts once every informer has synced, however long the API server is away
  };
  using Runnable = std::function<Task<void>(Context)>;

  // `component` is the source of its events. The client's transport must run for as long as this does.
  Manager(EventLoop& loop, client::Client client, std::string component);

  EventLoop& loop() const { return loop_; }
  client::Client client() const { return client_; }
  EventRecorder& events() { return events_; }

  template <Object T>
  Informer<T>& add_informer(Source source, Informer<T>::Decoder decode) {
    informers_.push_back(std::make_unique<Informer<T>>(client_, std::move(source), std::move(decode)));
    add(Stage::caches, std::bind_front(&Reflector::run, informers_.back().get()));
    return static_cast<Informer<T>&>(*informers_.back());
  }

  Controller& add_controller(Controller::Options options, Reconciler reconciler);

  // Any other task. It must end soon after its Context stops.
  void add(Stage stage, Runnable runnable);

  // Binds the address now, and serves /metrics on it while running.
  Result<void> serve_metrics(const net::HostPort& address);

  Task<void> run(Context ctx);

 private:
  Task<Result<void>> start(Context ctx, Stage stage, TaskGroup& group);

  EventLoop& loop_;
  client::Client client_;
  EventRecorder events_;
  std::vector<std::unique_ptr<Reflector>> informers_;
  std::list<Controller> controllers_;
  std::array<std::vector<Runnable>, 3> stages_;
};

}  // namespace cuttle::runtime
