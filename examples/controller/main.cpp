// A whole controller. It logs each node that comes, is cordoned or uncordoned, or goes.

#include "base/log.h"
#include "base/program.h"
#include "kube/builtin.h"
#include "runtime/manager.h"

namespace {

using namespace cuttle;

// The cache holds only what the controller reads.
struct Node {
  kube::ObjectMeta meta;
  bool cordoned = false;
};

Node decode_node(const Json& object) {
  return {kube::ObjectMeta::of(object), at(object, "spec", "unschedulable") == true};
}

// It is told which node to look at, never what happened to it. An error is tried again with back-off.
Task<Result<runtime::Next>> reconcile(const runtime::Cache<Node>* nodes, Context /*ctx*/,
                                      kube::ObjectKey key) {
  if (const auto node = nodes->find(key)) {
    log::info(node->cordoned ? "cordoned" : "schedulable", {{"node", key.name}});
  } else {
    log::info("gone", {{"node", key.name}});
  }
  co_return runtime::Next::on_change();
}

Task<Result<void>> control(Context ctx) {
  const auto transport = CO_TRY(client::Transport::make(CO_TRY(client::load_config())));
  runtime::Manager manager(ctx.loop(), client::Client(*transport), "node-controller");

  auto& nodes = manager.add_informer<Node>({.resource = kube::builtin::nodes()}, decode_node);
  auto& controller = manager.add_controller({.name = "node"}, std::bind_front(reconcile, &nodes));
  nodes.subscribe([&controller](const kube::ObjectKey& key, const Node* before, const Node* now) {
    if (!before || !now || before->cordoned != now->cordoned) {
      controller.enqueue(key);
    }
  });

  TaskGroup connections{Context(ctx.loop())};  // not stopped with `ctx`: the manager needs them to the end
  connections.spawn(transport->run(connections.context()));
  const auto outcome = co_await manager.run(ctx);
  co_await connections.stop();
  co_return outcome;
}

}  // namespace

int main() {
  if (const auto outcome = run_program(control); !outcome) {
    log::error("cannot go on", {{"error", outcome.error().message}});
    return EXIT_FAILURE;
  }
}
