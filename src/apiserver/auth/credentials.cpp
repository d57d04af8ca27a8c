#include "apiserver/auth/credentials.h"

#include "base/json.h"
#include "base/random.h"
#include "base/text.h"
#include "kube/yaml.h"

namespace cuttle::apiserver {
namespace {

constexpr std::size_t token_bytes = 32;

// The certificate is written last: a key without one was never used, and may be replaced.
Result<KeyPair> open_authority(const Path& certificate_file, const Path& key_file) {
  auto certificate = read_file(certificate_file);
  if (certificate || certificate.error().code != Code::not_found) {
    return KeyPair{TRY(std::move(certificate)), TRY(read_file(key_file))};
  }
  KeyPair authority = TRY(make_authority());
  TRY(write_private_file(key_file, authority.key_pem));
  TRY(write_private_file(certificate_file, authority.certificate_pem));
  return authority;
}

Result<std::string> open_token(const Path& file) {
  auto stored = read_file(file);
  if (!stored && stored.error().code == Code::not_found) {
    stored = random_hex(token_bytes);
    TRY(write_private_file(file, *stored + '\n'));
  }
  std::string token(trim(TRY(std::move(stored))));
  if (token.size() < token_bytes) {
    return fail(Code::invalid, "{}: the token is too short; delete the file to get a new one", file.string());
  }
  return token;
}

}  // namespace

Result<Credentials> Credentials::open(const Path& folder, const std::vector<std::string>& hosts) {
  const Path certificate_file = folder / "ca.crt";
  const KeyPair authority = TRY(open_authority(certificate_file, folder / "ca.key"));
  const KeyPair serving = TRY(within(certificate_file.string(), issue_server_certificate(authority, hosts)));
  return Credentials{authority,
                     TRY(open_token(folder / "admin.token")),
                     {serving.certificate_pem, serving.key_pem, authority.certificate_pem}};
}

std::string Credentials::kubeconfig(const net::HostPort& server) const {
  const auto only = [](const char* name, const char* type, const Json& value) {
    return Json::array({{{"name", name}, {type, value}}});
  };
  return kube::to_yaml({
      {"apiVersion", "v1"},
      {"kind", "Config"},
      {"current-context", "cuttle"},
      {"contexts", only("cuttle", "context", {{"cluster", "cuttle"}, {"user", "cuttle-admin"}})},
      {"users", only("cuttle-admin", "user", {{"token", admin_token}})},
      {"clusters", only("cuttle", "cluster",
                        {{"server", "https://" + net::to_string(server)},
                         {"certificate-authority-data", encode_base64(authority.certificate_pem)}})},
  });
}

}  // namespace cuttle::apiserver
