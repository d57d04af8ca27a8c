#include "cli/commands.h"

#include <algorithm>

#include "adaptor/host.h"
#include "apiserver/server.h"
#include "base/log.h"
#include "brain/brain.h"
#include "cli/catalog.h"
#include "kube/yaml.h"
#include "limb/limb.h"

namespace cuttle::cli {
namespace {

Result<std::unique_ptr<client::Transport>> transport_for(const ControllerArguments& arguments) {
  return client::Transport::make(TRY(client::load_config(arguments.kubeconfig)));
}

Task<Result<void>> run_manager(Context ctx, runtime::Manager& manager, client::Transport& transport,
                               std::optional<net::HostPort> metrics) {
  if (metrics) {
    CO_TRY(within("--metrics-addr", manager.serve_metrics(*metrics)));
  }
  log::info("started");
  TaskGroup connections{Context(ctx.loop())};
  connections.spawn(transport.run(connections.context()));
  co_await manager.run(ctx);
  co_await connections.stop();
  co_return {};
}

}  // namespace

Task<Result<void>> run_apiserver(Context ctx, ServerArguments arguments) {
  const auto server =
      CO_TRY(apiserver::Server::open(ctx.loop(), {arguments.data_folder, arguments.listen, {}}));
  log::info("serving",
            {{"address", to_string(server->address())}, {"kubeconfig", server->kubeconfig_path().string()}});
  co_await server->run(ctx);
  co_return {};
}

Task<Result<void>> run_brain(Context ctx, ControllerArguments arguments) {
  const auto transport = CO_TRY(transport_for(arguments));
  runtime::Manager manager(ctx.loop(), client::Client(*transport), "brain");
  brain::Brain brain(manager);
  co_return co_await run_manager(ctx, manager, *transport, arguments.metrics);
}

Task<Result<void>> run_limb(Context ctx, ControllerArguments arguments, std::string node,
                            Path socket_folder) {
  const auto transport = CO_TRY(transport_for(arguments));
  runtime::Manager manager(ctx.loop(), client::Client(*transport), "limb");
  limb::Limb limb(manager, node, CO_TRY(adaptor::listen_for_adaptors(ctx.loop(), socket_folder)));
  co_return co_await run_manager(ctx, manager, *transport, arguments.metrics);
}

Task<Result<void>> run_adaptors(Context ctx, std::vector<std::string> names, Path socket_folder) {
  std::vector<std::unique_ptr<adaptor::Host>> hosts;
  for (auto& driver : all_drivers()) {
    if (std::ranges::count(names, driver->id()) > 0) {
      hosts.push_back(CO_TRY(adaptor::listen_for_limb(ctx.loop(), socket_folder, std::move(driver))));
    }
  }
  TaskGroup running(ctx);
  for (const auto& host : hosts) {
    running.spawn(host->run(running.context()));
  }
  co_await running.join();
  co_return {};
}

Result<void> print_crds() {
  for (const Json& crd : all_crds()) {
    std::fputs(("---\n" + kube::to_yaml(crd)).c_str(), stdout);
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    return fail_with_errno("standard output");
  }
  return {};
}

}  // namespace cuttle::cli
