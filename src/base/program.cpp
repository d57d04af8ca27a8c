#include "base/program.h"

#include <csignal>

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <sys/resource.h>

namespace cuttle {
namespace {

// Each device may need a socket, and the usual soft limit is 1,024.
void allow_all_descriptors() {
  if (rlimit limit{}; ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &limit);
  }
}

}  // namespace

Result<void> run_program(const std::function<Task<Result<void>>(Context)>& program) {
  allow_all_descriptors();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size then fails the write, as a full disk does
  EventLoop loop;
  std::stop_source stop;
  boost::asio::signal_set signals(loop.io(), SIGINT, SIGTERM);
  signals.async_wait([&](const boost::system::error_code&, int) {
    signals.clear();
    stop.request_stop();
  });
  const Result<void> outcome = loop.run(program(Context(loop, stop.get_token())));
  return !outcome && outcome.error().code == Code::cancelled ? Result<void>() : outcome;
}

}  // namespace cuttle
