#pragma once

#include <string>

#include "apiserver/auth/certificates.h"
#include "base/files.h"
#include "net/address.h"
#include "net/tls.h"

namespace cuttle::apiserver {

// The secrets that outlast a restart, so that a kubeconfig stays good.
struct Credentials {
  KeyPair authority;
  std::string admin_token;
  net::TlsServerOptions serving;  // issued anew at each start

  // Reads them from `folder`, making what is missing. `hosts` go into the serving certificate.
  static Result<Credentials> open(const Path& folder, const std::vector<std::string>& hosts);

  // The administrator's, complete in itself.
  std::string kubeconfig(const net::HostPort& server) const;
};

}  // namespace cuttle::apiserver
