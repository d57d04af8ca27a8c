#include "apiserver/server.h"

#include <array>
#include <climits>

#include <unistd.h>

#include "apiserver/api.h"
#include "apiserver/auth/credentials.h"
#include "apiserver/endpoints/bodies.h"
#include "apiserver/endpoints/view.h"
#include "base/text.h"
#include "net/http_server.h"

namespace cuttle::apiserver {
namespace {

constexpr int folder_format = 1;

// The format is checked before anything in the folder is touched, its lock included.
Result<FileDescriptor> take_folder(const Path& folder) {
  const Path format_file = folder / "format";
  const auto stored = read_file(format_file);
  if (stored) {
    const auto format = parse_number<int>(trim(*stored));
    if (!format) {
      return fail(Code::invalid, "{}: not the format number of a Cuttle data folder", format_file.string());
    }
    if (*format > folder_format) {
      return fail(Code::unsupported,
                  "{}: the data folder has format {}, from a newer Cuttle; this one reads format {}",
                  folder.string(), *format, folder_format);
    }
  } else if (stored.error().code != Code::not_found) {
    return fail(stored.error());
  }
  TRY(make_private_folder(folder));
  auto lock = lock_file(folder / "lock");
  if (!lock && lock.error().code == Code::conflict) {
    return fail(Code::conflict, "{}: the data folder is held by another process", folder.string());
  }
  if (lock && !stored) {
    TRY(write_private_file(format_file, fmt::format("{}\n", folder_format)));
  }
  return lock;
}

// Where a client on this machine finds the server.
net::HostPort local_address(net::HostPort bound) {
  if (bound.host.empty() || bound.host == "0.0.0.0" || bound.host == "::") {
    bound.host = "127.0.0.1";
  }
  return bound;
}

std::vector<std::string> certified_hosts(const net::HostPort& wanted, const net::HostPort& bound) {
  std::array<char, HOST_NAME_MAX + 1> machine{};
  ::gethostname(machine.data(), machine.size() - 1);
  std::set<std::string> hosts = {"localhost", "127.0.0.1", "::1", local_address(wanted).host,
                                 local_address(bound).host};
  if (const std::string name = to_lower(machine.data()); kube::check_dns_subdomain(name)) {
    hosts.insert(name);
  }
  return {hosts.begin(), hosts.end()};
}

class HttpsServer final : public Server {
 public:
  HttpsServer(FileDescriptor lock, net::ListenerPtr listener, net::TlsServer tls, std::unique_ptr<Api> api,
              Path kubeconfig)
      : lock_(std::move(lock)),
        address_(listener->address()),
        listener_(std::move(listener)),
        tls_(std::move(tls)),
        api_(std::move(api)),
        kubeconfig_(std::move(kubeconfig)) {}

  const net::HostPort& address() const override { return address_; }
  const Path& kubeconfig_path() const override { return kubeconfig_; }

  Task<void> run(Context ctx) override {
    net::HttpServerOptions options{
        .tls = tls_,
        .error_response =
            [](int code, std::string_view message) { return status_response({code, std::string(message)}); },
        .max_body_size = max_body_bytes};
    return api_->run(ctx, net::serve_http(ctx, std::move(listener_), std::move(options),
                                          std::bind_front(&Api::handle, api_.get())));
  }

 private:
  FileDescriptor lock_;
  net::HostPort address_;
  net::ListenerPtr listener_;
  net::TlsServer tls_;
  std::unique_ptr<Api> api_;
  Path kubeconfig_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::open(EventLoop& loop, const ServerOptions& options) {
  const Path& folder = options.data_folder;
  TRY(Api::check_disabled(options.disabled));
  auto listener = TRY(net::listen_tcp(loop, options.listen));
  FileDescriptor lock = TRY(take_folder(folder));
  auto database = TRY(Database::open(loop, TRY(open_sqlite(folder / "objects.db"))));
  const auto credentials =
      TRY(Credentials::open(folder, certified_hosts(options.listen, listener->address())));
  auto tls = TRY(net::TlsServer::make(credentials.serving));

  // Left alone if it is right, so that a full disk does not prevent a start.
  const Path kubeconfig_file = folder / "kubeconfig";
  if (const std::string kubeconfig = credentials.kubeconfig(local_address(listener->address()));
      read_file(kubeconfig_file) != kubeconfig) {
    TRY(write_private_file(kubeconfig_file, kubeconfig));
  }
  auto api =
      std::make_unique<Api>(std::move(database), options.disabled, Authenticator(credentials.admin_token));
  return std::make_unique<HttpsServer>(std::move(lock), std::move(listener), std::move(tls), std::move(api),
                                       kubeconfig_file);
}

}  // namespace cuttle::apiserver
