#include "cli/apiserver.h"

namespace cuttle::cli {
namespace {

class ApiServerCommand final : public Service {
 public:
  explicit ApiServerCommand(CLI::App& program)
      : Service(program, "apiserver", "Run the embedded API server alone") {
    flags().add_option("--data-dir", data_dir_, "Where its data and kubeconfig are kept")->required();
  }

 private:
  Task<Result<void>> serve(Context ctx) override {
    const auto server = CO_TRY(server_.open(ctx.loop(), data_dir_));
    log::info("serving", {{"address", to_string(server->address())},
                          {"kubeconfig", server->kubeconfig_path().string()}});
    co_await server->run(ctx);
    co_return {};
  }

  ServerFlags server_{flags()};
  std::string data_dir_;
};

}  // namespace

ServerFlags::ServerFlags(CLI::App& flags) {
  flags.add_option("--listen", listen_, "HOST:PORT of the API; port 0 picks one")->capture_default_str();
}

Result<std::unique_ptr<apiserver::Server>> ServerFlags::open(EventLoop& loop, const Path& data_folder) const {
  const net::HostPort listen = TRY(within("--listen", net::parse_host_port(listen_)));
  return apiserver::Server::open(loop, {.data_folder = data_folder, .listen = listen});
}

CommandPtr add_apiserver(CLI::App& program) { return std::make_unique<ApiServerCommand>(program); }

}  // namespace cuttle::cli
