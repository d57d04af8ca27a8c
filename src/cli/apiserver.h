#pragma once

#include "apiserver/server.h"
#include "cli/command.h"

namespace cuttle::cli {

// The embedded server's flags, apart from --data-dir, for `apiserver` and `up`.
class ServerFlags {
 public:
  explicit ServerFlags(CLI::App& flags);

  Result<std::unique_ptr<apiserver::Server>> open(EventLoop& loop, const Path& data_folder) const;

 private:
  std::string listen_ = "127.0.0.1:6443";
  std::vector<std::string> tls_hosts_;
  std::string tls_lifetime_;
  std::string kubelet_authority_;
  std::string kubelet_certificate_;
  std::string kubelet_key_;
  std::string event_ttl_ = "1h";
  std::vector<std::string> runtime_config_;
  std::size_t max_connections_ = apiserver::ServerOptions().max_connections;
};

}  // namespace cuttle::cli
