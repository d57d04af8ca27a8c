// bench_meters COUNT: simulated Modbus TCP meters on loopback, 100 behind each port.
//
// It shares no code with Cuttle, so that it costs the same whatever is being measured. A meter's holding
// registers 0 to 9 hold its reading plus their address, and register 10 is a setpoint. A poll is a read of
// register 0, and one is expected each second.
//
// It prints its ports, then answers each line of standard input with a line of JSON, until that ends:
//
//   bump METER       adds one to a reading, and gives it
//   setpoint METER   gives the setpoint
//   churn 1|0        whether every poll bumps the reading
//   tally            gives the readings, and what was counted since the last tally

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <iostream>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <unordered_map>
#include <utility>
#include <vector>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t meters_per_port = 100;
constexpr std::size_t most_meters = 1'000'000;
constexpr std::size_t setpoint_address = 10;
constexpr std::size_t header_size = 7;  // transaction, protocol, length, unit
constexpr Clock::duration poll_interval = 1s;

template <typename Number>
Number checked(Number outcome, const char* call) {
  if (outcome < 0) {
    throw std::system_error(errno, std::generic_category(), call);
  }
  return outcome;
}

std::size_t word_at(std::string_view bytes, std::size_t at) {
  return static_cast<unsigned char>(bytes[at]) * 256U + static_cast<unsigned char>(bytes[at + 1]);
}

std::string word(std::size_t value) { return {static_cast<char>(value >> 8), static_cast<char>(value)}; }

std::string refusal(std::string_view request, char code) {
  return {static_cast<char>(request[0] | 0x80), code};
}

class Meter {
 public:
  struct Tally {
    std::int64_t polls = 0;
    std::int64_t skipped = 0;  // a gap of 1.5 intervals skips one, 2.5 two, and so on
    Clock::duration longest_gap{};
  };

  std::string answer(std::string_view request, bool churning) {
    const bool reads = request[0] == 3 && request.size() == 5;
    const bool writes = request[0] == 16 && request.size() == 8;
    if (!reads && !writes) {
      return refusal(request, 1);
    }
    const std::size_t first = word_at(request, 1);
    const std::size_t count = word_at(request, 3);
    if (count == 0 || first + count > setpoint_address + 1 || (writes && first != setpoint_address)) {
      return refusal(request, 2);
    }
    if (writes) {
      setpoint_ = word_at(request, 6);
      return std::string(request.substr(0, 5));
    }
    if (first == 0) {
      count_poll();
      if (churning) {
        bump();
      }
    }
    std::string reply = {request[0], static_cast<char>(2 * count)};
    for (std::size_t address = first; address < first + count; ++address) {
      reply += word(address == setpoint_address ? setpoint_ : reading_ + address);
    }
    return reply;
  }

  std::size_t bump() { return reading_ = (reading_ + 1) % 60'000; }
  std::size_t reading() const { return reading_; }
  std::size_t setpoint() const { return setpoint_; }

  // The gap that is still open counts too, or a meter that is no longer polled would look well.
  Tally take_tally() {
    count_gap(Clock::now());
    return std::exchange(tally_, {});
  }

 private:
  void count_poll() {
    const auto now = Clock::now();
    count_gap(now);
    ++tally_.polls;
    last_poll_ = now;
  }

  void count_gap(Clock::time_point now) {
    const auto gap = now - last_poll_;
    tally_.longest_gap = std::max(tally_.longest_gap, gap);
    tally_.skipped += (gap - poll_interval / 2) / poll_interval;
  }

  std::size_t reading_ = 0;
  std::size_t setpoint_ = 0;
  Clock::time_point last_poll_ = Clock::now();
  Tally tally_;
};

class Simulator {
 public:
  explicit Simulator(std::size_t count) : meters_(count) {
    std::cout << '[';
    for (std::size_t first = 0; first < count; first += meters_per_port) {
      std::cout << (first == 0 ? "" : ",") << listen_for(first);
    }
    std::cout << "]\n" << std::flush;
    follow(STDIN_FILENO);
  }

  void run() {
    std::array<epoll_event, 256> events{};
    while (true) {
      const int ready = epoll_wait(epoll_, events.data(), events.size(), -1);
      if (ready < 0 && errno == EINTR) {
        continue;
      }
      for (int index = 0; index < checked(ready, "epoll_wait"); ++index) {
        const int descriptor = events[index].data.fd;
        if (descriptor == STDIN_FILENO) {
          if (!obey_commands()) {
            return;
          }
        } else if (listeners_.contains(descriptor)) {
          accept_from(descriptor);
        } else if (!answer_requests(descriptor)) {
          connections_.erase(descriptor);
          close(descriptor);
        }
      }
    }
  }

 private:
  struct Connection {
    std::size_t first_meter = 0;
    std::string received;
  };

  static bool receive(int descriptor, std::string& received) {
    std::array<char, 4096> buffer;
    const ssize_t size = read(descriptor, buffer.data(), buffer.size());
    received.append(buffer.data(), std::max<ssize_t>(size, 0));
    return size > 0;
  }

  void follow(int descriptor) const {
    epoll_event event{.events = EPOLLIN, .data = {.fd = descriptor}};
    checked(epoll_ctl(epoll_, EPOLL_CTL_ADD, descriptor, &event), "epoll_ctl");
  }

  int listen_for(std::size_t first_meter) {
    const int listener = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
    const int on = 1;  // its connections inherit this
    checked(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    checked(bind(listener, reinterpret_cast<sockaddr*>(&address), size), "bind");
    checked(getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
    checked(listen(listener, SOMAXCONN), "listen");
    listeners_[listener] = first_meter;
    follow(listener);
    return ntohs(address.sin_port);
  }

  void accept_from(int listener) {
    const int connection = checked(accept4(listener, nullptr, nullptr, SOCK_NONBLOCK), "accept");
    connections_[connection] = {.first_meter = listeners_.at(listener)};
    follow(connection);
  }

  // False if the client has gone, breaks the framing, or leaves its replies unread.
  bool answer_requests(int descriptor) {
    auto& [first_meter, received] = connections_.at(descriptor);
    if (!receive(descriptor, received)) {
      return false;
    }
    std::string replies;
    while (received.size() > header_size) {
      const std::size_t length = word_at(received, 4);  // counts the unit too
      if (length < 2) {
        return false;
      }
      if (received.size() < header_size + length - 1) {
        break;
      }
      const char unit = received[header_size - 1];
      const std::string reply =
          answer(first_meter, static_cast<unsigned char>(unit), received.substr(header_size, length - 1));
      replies += received.substr(0, 4) + word(reply.size() + 1) + unit + reply;
      received.erase(0, header_size + length - 1);
    }
    return send(descriptor, replies.data(), replies.size(), MSG_NOSIGNAL) == std::ssize(replies);
  }

  std::string answer(std::size_t first_meter, std::size_t unit, std::string_view request) {
    ++requests_;
    if (unit < 1 || unit > meters_per_port || first_meter + unit > meters_.size()) {
      return refusal(request, 11);
    }
    return meters_[first_meter + unit - 1].answer(request, churning_);
  }

  bool obey_commands() {
    if (!receive(STDIN_FILENO, commands_)) {
      return false;
    }
    for (std::size_t end = 0; (end = commands_.find('\n')) != std::string::npos;) {
      std::string verb;
      std::size_t number = 0;
      std::istringstream(commands_.substr(0, end)) >> verb >> number;
      commands_.erase(0, end + 1);
      std::cout << obey(verb, number) << '\n' << std::flush;
    }
    return true;
  }

  std::string obey(const std::string& verb, std::size_t number) {
    if (verb == "bump") {
      return std::to_string(meters_.at(number).bump());
    }
    if (verb == "setpoint") {
      return std::to_string(meters_.at(number).setpoint());
    }
    if (verb == "churn") {
      churning_ = number != 0;
      return "null";
    }
    if (verb == "tally") {
      return take_tally();
    }
    throw std::invalid_argument("no such command: " + verb);
  }

  std::string take_tally() {
    const std::clock_t cpu = std::clock();
    std::ostringstream out;
    out << R"({"requests":)" << std::exchange(requests_, 0) << R"(,"connections":)" << connections_.size()
        << R"(,"cpu_seconds":)" << static_cast<double>(cpu - std::exchange(cpu_, cpu)) / CLOCKS_PER_SEC
        << R"(,"meters":[)";
    for (const char* comma = ""; Meter & meter : meters_) {
      const Meter::Tally tally = meter.take_tally();
      out << std::exchange(comma, ",") << '[' << meter.reading() << ',' << tally.polls << ',' << tally.skipped
          << ',' << tally.longest_gap / 1ms << ']';
    }
    out << "]}";
    return out.str();
  }

  const int epoll_ = checked(epoll_create1(0), "epoll_create1");
  std::vector<Meter> meters_;
  std::unordered_map<int, std::size_t> listeners_;  // to the first meter behind each
  std::unordered_map<int, Connection> connections_;
  std::string commands_;
  bool churning_ = false;
  std::size_t requests_ = 0;
  std::clock_t cpu_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  std::size_t count = 0;
  if (argc != 2 || !(std::istringstream(argv[1]) >> count) || count < 1 || count > most_meters) {
    std::cerr << "usage: bench_meters COUNT, from 1 to " << most_meters << '\n';
    return 2;
  }
  try {
    Simulator(count).run();
  } catch (const std::exception& error) {
    std::cerr << "bench_meters: " << error.what() << '\n';
    return 1;
  }
}
