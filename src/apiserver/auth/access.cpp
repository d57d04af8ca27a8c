#include "apiserver/auth/access.h"

#include <algorithm>

#include <openssl/crypto.h>

#include "base/text.h"

namespace cuttle::apiserver {
namespace {

constexpr const char* administrators = "system:masters";
constexpr const char* authenticated = "system:authenticated";

}  // namespace

Authenticator::Authenticator(std::string_view admin_token) : token_digest_(sha256_hex(admin_token)) {}

std::optional<User> Authenticator::identify(const net::Request& request) const {
  if (request.peer && !request.peer->common_name.empty()) {
    User user{request.peer->common_name, request.peer->organizations};
    user.groups.emplace_back(authenticated);
    return user;
  }
  constexpr std::string_view scheme = "bearer ";
  const std::string_view header = request.headers.get("authorization");
  if (to_lower(header.substr(0, scheme.size())) != scheme) {
    return std::nullopt;
  }
  // Digests have one length, so the time taken tells nothing of the token.
  const std::string digest = sha256_hex(trim(header.substr(scheme.size())));
  if (CRYPTO_memcmp(digest.data(), token_digest_.data(), digest.size()) != 0) {
    return std::nullopt;
  }
  return User{"admin", {administrators, authenticated}};
}

bool AdministratorsOnly::allows(const User& user, const Action& /*action*/) const {
  return std::ranges::find(user.groups, administrators) != user.groups.end();
}

}  // namespace cuttle::apiserver
