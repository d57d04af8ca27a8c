#include <list>

#include "adaptor/host.h"
#include "apiserver/server.h"
#include "base/log.h"
#include "base/text.h"
#include "brain/brain.h"
#include "cli/catalog.h"
#include "cli/commands.h"
#include "client/apply.h"
#include "demo/examples.h"
#include "demo/plant.h"
#include "demo/progress.h"
#include "kube/builtin.h"
#include "limb/limb.h"
#include "runtime/manifest_folder.h"

namespace cuttle::cli {
namespace {

// On the port that examples/ names, so that those files can be applied as they are, if it is free.
Result<std::unique_ptr<demo::Plant>> open_plant(EventLoop& loop) {
  auto plant = demo::listen_as_plant(loop, {"127.0.0.1", 5020});
  return plant ? std::move(plant) : demo::listen_as_plant(loop, {"127.0.0.1", 0});
}

std::string kubectl_command(const Path& kubeconfig) {
  const std::string path = std::filesystem::absolute(kubeconfig).lexically_normal();
  return fmt::format("kubectl --kubeconfig '{}'", replace_all(path, "'", "'\\''"));
}

Task<Result<void>> apply_all(Context ctx, client::Client client, std::vector<Json> manifests) {
  for (Json& manifest : manifests) {
    const std::string name = text_at(manifest, "metadata", "name");
    CO_TRY(within("cannot apply " + name, co_await client::apply(ctx, client, std::move(manifest))));
  }
  co_return {};
}

// There is no kubelet to do it.
Task<Result<void>> register_node(Context ctx, client::Client client, std::string name) {
  const Json node = {{"apiVersion", "v1"}, {"kind", "Node"}, {"metadata", {{"name", name}}}};
  CO_TRY(co_await client::apply(ctx, client, node));
  const Json status = {{"addresses", Json::array({{{"type", "Hostname"}, {"address", name}}})},
                       {"conditions", Json::array({{{"type", "Ready"}, {"status", "True"}}})}};
  CO_TRY(co_await client.patch(ctx, kube::builtin::nodes(), {.name = name}, {{"status", status}}, "status"));
  co_return {};
}

// Every part of Cuttle on one event loop. They still talk only through the API and their sockets.
class Gateway {
 public:
  Gateway(EventLoop& loop, UpArguments arguments) : loop_(loop), arguments_(std::move(arguments)) {}

  Result<void> open() {
    server_ =
        TRY(apiserver::Server::open(loop_, {arguments_.server.data_folder, arguments_.server.listen, {}}));
    transport_ = TRY(client::Transport::make(TRY(client::load_config(server_->kubeconfig_path()))));
    const Path sockets = arguments_.server.data_folder / "adaptors";
    brain_.emplace(add_manager("brain"));
    limb_.emplace(add_manager("limb"), arguments_.node, TRY(adaptor::listen_for_adaptors(loop_, sockets)));
    for (auto& driver : all_drivers()) {
      adaptors_.push_back(TRY(adaptor::listen_for_limb(loop_, sockets, std::move(driver))));
    }
    if (!arguments_.manifests.empty()) {
      TRY(within("--manifests", manifests_.emplace(client(), arguments_.manifests).check()));
    }
    if (arguments_.demo) {
      plant_ = TRY(open_plant(loop_));
      progress_.emplace(add_manager("demo"), kubectl_command(server_->kubeconfig_path()));
    }
    return {};
  }

  // The controllers stop first, or the limb would record that its adaptors have gone.
  Task<Result<void>> run(Context ctx) {
    const Context unstopped(loop_);
    TaskGroup api(unstopped);
    TaskGroup devices(unstopped);
    api.spawn(server_->run(api.context()));
    api.spawn(transport_->run(api.context()));
    const auto installed = co_await install(ctx);
    if (installed) {
      for (const auto& host : adaptors_) {
        devices.spawn(host->run(devices.context()));
      }
      if (plant_) {
        devices.spawn(plant_->run(devices.context()));
      }
      co_await run_controllers(ctx);
    }
    co_await devices.stop();
    co_await api.stop();
    co_return installed;
  }

 private:
  client::Client client() const { return client::Client(*transport_); }

  runtime::Manager& add_manager(std::string component) {
    return managers_.emplace_back(loop_, client(), std::move(component));
  }

  Task<Result<void>> install(Context ctx) {
    CO_TRY(co_await apply_all(ctx, client(), all_crds()));
    CO_TRY(within("cannot register the node", co_await register_node(ctx, client(), arguments_.node)));
    if (plant_) {
      CO_TRY(co_await apply_all(ctx, client(), demo::example_links(arguments_.node, plant_->address())));
    }
    co_return {};
  }

  Task<void> run_controllers(Context ctx) {
    log::info("running", {{"address", to_string(server_->address())},
                          {"kubeconfig", server_->kubeconfig_path().string()},
                          {"node", arguments_.node}});
    TaskGroup controllers(ctx);
    for (runtime::Manager& manager : managers_) {
      controllers.spawn(manager.run(controllers.context()));
    }
    if (manifests_) {
      controllers.spawn(manifests_->run(controllers.context()));
    }
    co_await controllers.join();
  }

  EventLoop& loop_;
  UpArguments arguments_;
  std::unique_ptr<apiserver::Server> server_;
  std::unique_ptr<client::Transport> transport_;
  std::list<runtime::Manager> managers_;
  std::optional<brain::Brain> brain_;
  std::optional<limb::Limb> limb_;
  std::vector<std::unique_ptr<adaptor::Host>> adaptors_;
  std::optional<runtime::ManifestFolder> manifests_;
  std::unique_ptr<demo::Plant> plant_;
  std::optional<demo::Progress> progress_;
};

}  // namespace

Task<Result<void>> run_up(Context ctx, UpArguments arguments) {
  Gateway gateway(ctx.loop(), std::move(arguments));
  CO_TRY(gateway.open());
  co_return co_await gateway.run(ctx);
}

}  // namespace cuttle::cli
