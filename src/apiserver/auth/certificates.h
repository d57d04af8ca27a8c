#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "net/tls.h"

// Keys are EC P-256. Certificates are valid at any date: a gateway may boot without knowing the time.
namespace cuttle::apiserver {

struct KeyPair {
  std::string certificate_pem;
  std::string key_pem;
};

Result<KeyPair> make_authority();

// `hosts` are DNS names and IP addresses.
Result<KeyPair> issue_server_certificate(const KeyPair& authority, const std::vector<std::string>& hosts);

Result<KeyPair> issue_client_certificate(const KeyPair& authority, const net::PeerIdentity& subject);

}  // namespace cuttle::apiserver
