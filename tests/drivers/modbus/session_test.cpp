#include <list>
#include <set>

#include <gtest/gtest.h>

#include "driver/running_device.h"
#include "drivers/modbus/driver.h"
#include "drivers/modbus/specs.h"
#include "drivers/modbus/tcp_frame.h"
#include "net/stream.h"

namespace cuttle::testing {
namespace {

using modbus::TcpFrame;
using Texts = std::vector<std::string>;

// A server of holding registers on loopback, whose replies a test can tamper with.
class ScriptedPlc {
 public:
  explicit ScriptedPlc(EventLoop& loop) : loop_(loop) { power_on(); }
  ~ScriptedPlc() { power_off(); }

  void power_on() {
    auto listener = must(net::listen_tcp(loop_, address));
    address = listener->address();
    group_.emplace(Context(loop_));
    group_->spawn(net::serve_connections(group_->context(), std::move(listener), 10,
                                         std::bind_front(&ScriptedPlc::serve, this)));
  }
  void power_off() { loop_.run(group_->stop()); }

  net::HostPort address{"127.0.0.1", 0};
  std::map<std::pair<int, int>, int> words;  // by unit and address
  std::set<int> holes;
  std::function<std::string(TcpFrame)> send = modbus::encode;
  Texts requests;
  int accepted = 0;
  int connections = 0;

 private:
  Task<void> serve(Context ctx, net::StreamPtr stream) {
    ++accepted;
    ++connections;
    while (const auto head = co_await stream->read_exactly(ctx, 7)) {
      const auto pdu = must(co_await stream->read_exactly(ctx, modbus::word_at(*head, 4) - 1));
      const auto unit = modbus::byte_at(*head, 6);
      const auto bytes = send({modbus::word_at(*head, 0), unit, answer(unit, pdu)});
      std::ignore = co_await stream->write(ctx, bytes);
    }
    --connections;
  }

  std::string answer(int unit, const std::string& pdu) {
    const bool writing = pdu[0] == 16;
    const int first = modbus::word_at(pdu, 1);
    const int count = modbus::word_at(pdu, 3);
    requests.push_back(fmt::format("{} {} {}+{}", writing ? "write" : "read", unit, first, count));
    if (holes.lower_bound(first) != holes.lower_bound(first + count)) {
      return {static_cast<char>(pdu[0] | 0x80), 2};
    }
    std::string reply{pdu[0], static_cast<char>(count * 2)};
    for (int i = 0; i < count; ++i) {
      int& cell = words[{unit, first + i}];
      cell = writing ? modbus::word_at(pdu, 6 + 2 * i) : cell;
      reply += modbus::word_bytes(cell);
    }
    return writing ? pdu.substr(0, 5) : reply;
  }

  EventLoop& loop_;
  std::optional<TaskGroup> group_;
};

class ModbusSession : public ::testing::Test {
 public:
  ModbusSession() { group.spawn(driver->run(group.context())); }
  ~ModbusSession() override {
    devices.clear();
    loop.run(group.stop());
  }

  std::string endpoint() const { return net::to_string(plc.address); }
  Json spec(const Json::array_t& properties, int unit = 1) const {
    return modbus_spec(properties, unit, endpoint());
  }
  RunningDevice& link(const Json& described) {
    return devices.emplace_back(loop, *driver, "ModbusDevice", described);
  }

  static Texts values(RunningDevice& device) {
    Texts texts;
    const auto status = device.next();
    for (const auto& entry : status["properties"]) {
      texts.push_back(entry.value("value", entry.value("error", "")));
    }
    return texts;
  }

  void await_requests(std::size_t count) {
    loop.run_until([&] { return plc.requests.size() >= count; });
  }
  Texts take_requests() { return std::exchange(plc.requests, {}); }

  // The next reply is held back, and sent ahead of the one after.
  void delay_next_reply() {
    plc.send = [held = std::optional<std::string>()](const TcpFrame& reply) mutable {
      if (!held) {
        held = modbus::encode(reply);
        return std::string();
      }
      return std::exchange(*held, {}) + modbus::encode(reply);
    };
  }

  EventLoop loop{EventLoop::Clock::manual};
  ScriptedPlc plc{loop};
  std::unique_ptr<driver::Driver> driver = modbus::make_driver();
  TaskGroup group{Context(loop)};
  std::list<RunningDevice> devices;
};

TEST_F(ModbusSession, WritesOnceInOrderAndAgainOnlyForNewPropertiesOrANewTarget) {
  Json described = spec({word(1, "11"), word(0, "10")});
  auto& device = link(described);
  const Texts whole_pass{"write 1 1+1", "write 1 0+1", "read 1 0+2"};
  EXPECT_EQ(values(device), (Texts{"11", "10"}));
  EXPECT_EQ(take_requests(), whole_pass);

  described["parameters"]["syncInterval"] = "5s";
  device.edit(described);
  device.next();
  loop.advance(5s);
  device.next();
  device.retry();
  device.next();
  EXPECT_EQ(take_requests(), Texts(3, "read 1 0+2"));

  described["properties"][0]["description"] = "new";
  device.edit(described);
  device.next();
  EXPECT_EQ(take_requests(), whole_pass);

  described["protocol"]["tcp"]["workerID"] = 2;
  device.edit(described);
  EXPECT_EQ(values(device), (Texts{"11", "10"}));
  EXPECT_EQ(take_requests().front(), "write 2 1+1");
  EXPECT_EQ(plc.accepted, 1);
}

TEST_F(ModbusSession, ARefusedWriteIsNamedAndEarlierOnesAreNotRepeated) {
  plc.holes = {1};
  auto& device = link(spec({word(0, "1"), word(1, "2")}));
  EXPECT_EQ(device.next_error(),
            "unit 1 at " + endpoint() + R"x(: cannot write "r1": exception 2 (illegal data address))x");
  plc.holes.clear();
  device.retry();
  device.next();
  EXPECT_EQ(take_requests(), (Texts{"write 1 0+1", "write 1 1+1", "write 1 1+1", "read 1 0+2"}));
}

TEST_F(ModbusSession, AnOutageShowsAndThenMends) {
  plc.words[{1, 0}] = 1;
  auto& device = link(spec({word(0)}));
  EXPECT_EQ(values(device), Texts{"1"});
  plc.power_off();
  loop.advance(1s);
  EXPECT_TRUE(device.next_error().contains(endpoint())) << *device.error;
  loop.advance(5s);
  plc.words[{1, 0}] = 2;
  plc.power_on();
  device.retry();
  EXPECT_EQ(values(device), Texts{"2"});
}

TEST_F(ModbusSession, AClosedIdleConnectionGoesUnnoticed) {
  auto& device = link(spec({word(0)}));
  device.next();
  plc.power_off();
  plc.power_on();
  loop.advance(1s);
  EXPECT_EQ(values(device), Texts{"0"});
  EXPECT_EQ(plc.accepted, 2);
}

TEST_F(ModbusSession, ASilentUnitFailsAloneAndItsLateReplyIsNotMisread) {
  plc.words = {{{1, 100}, 222}, {{2, 0}, 111}, {{3, 0}, 33}};
  delay_next_reply();
  auto& slow = link(spec({word(0)}, 2));
  auto& first = link(spec({word(100)}, 1));
  auto& third = link(spec({word(0)}, 3));
  await_requests(1);
  loop.advance(200ms);
  EXPECT_EQ(slow.next_error(), "unit 2 at " + endpoint() + ": no reply within 200ms");
  EXPECT_EQ(values(first), Texts{"222"});
  EXPECT_EQ(values(third), Texts{"33"});
  loop.advance(200ms);
  slow.retry();
  EXPECT_EQ(values(slow), Texts{"111"});
  EXPECT_EQ(plc.accepted, 1);
}

TEST_F(ModbusSession, AnEditInTheMiddleOfARequestKeepsTheConnectionInStep) {
  plc.words = {{{1, 0}, 111}, {{1, 100}, 222}};
  delay_next_reply();
  auto& device = link(spec({word(0)}));
  await_requests(1);
  device.edit(spec({word(100)}));
  loop.advance(200ms);
  EXPECT_EQ(values(device), Texts{"222"});
  EXPECT_EQ(plc.accepted, 1);
}

TEST_F(ModbusSession, AnIllegalAddressCostsOnePropertyAndIsRemembered) {
  plc.words = {{{1, 10}, 1}, {{1, 12}, 3}};
  plc.holes = {11};
  auto& device = link(spec({word(10), word(11), word(12)}));
  EXPECT_EQ(values(device), (Texts{"1", "exception 2 (illegal data address)", "3"}));
  const Json object = {{"kind", "ModbusDevice"}, {"status", Json(device.statuses.back())}};
  EXPECT_EQ(schema_faults(driver->crds(), object), Texts());

  plc.holes.clear();
  for (int second = 1; second <= 600; ++second) {
    take_requests();
    loop.advance(1s);
    ASSERT_EQ(values(device), (Texts{"1", "0", "3"}));
    ASSERT_EQ(plc.requests.size(), second < 600 ? 3 : 1);
  }
}

TEST_F(ModbusSession, BadRepliesAffectTheirUnitAlone) {
  plc.send = [](TcpFrame reply) {
    const std::map<int, const char*> pdus{{2, "83 0B"}, {3, "83 06"}};
    reply.pdu = pdus.contains(reply.unit) ? unhex(pdus.at(reply.unit)) : reply.pdu;
    reply.unit = reply.unit == 4 ? 9 : reply.unit;
    return reply.unit == 5 ? "HTTP/1.1 400 Bad Request\r\n"
                           : modbus::encode(reply) + (reply.unit == 6 ? "trailing junk" : "");
  };
  EXPECT_TRUE(link(spec({word(0)}, 2))
                  .next_error()
                  .ends_with("exception 11 (gateway target device failed to respond)"));
  take_requests();
  EXPECT_EQ(values(link(spec({word(0), word(1)}, 3))), Texts(2, "exception 6 (server device busy)"));
  EXPECT_EQ(take_requests(), Texts{"read 3 0+2"});
  EXPECT_TRUE(link(spec({word(0)}, 4)).next_error().ends_with("the reply came from unit 9"));
  EXPECT_TRUE(link(spec({word(0)}, 5)).next_error().contains("not a Modbus TCP frame"));
  link(spec({word(0)}, 6)).next();
  EXPECT_EQ(values(link(spec({word(0)}, 1))), Texts{"0"});
}

TEST_F(ModbusSession, ThirtyUnitsShareOneConnectionAndCostThirtyRequests) {
  Json::array_t adjacent;
  for (int offset = 0; offset < 16; ++offset) {
    adjacent.push_back(word(offset));
  }
  for (int unit = 1; unit <= 30; ++unit) {
    link(spec(adjacent, unit));
  }
  std::ranges::for_each(devices, &RunningDevice::next);
  EXPECT_EQ(take_requests().size(), 30);
  loop.advance(1s);
  EXPECT_EQ(values(link(spec({word(0, "7")}))), Texts{"7"});
  loop.run_until([&] {
    return std::ranges::count(devices, 2, [](auto& device) { return device.statuses.size(); }) == 30;
  });
  EXPECT_EQ(take_requests().size(), 32);
  EXPECT_EQ(plc.accepted, 1);
}

TEST_F(ModbusSession, TheConnectionGoesWithTheLastDeviceEvenInMidRequest) {
  delay_next_reply();
  link(spec({word(0)}));
  await_requests(1);
  devices.clear();
  loop.run_until([&] { return plc.connections == 0; });
  plc.send = modbus::encode;
  EXPECT_EQ(link(spec({})).next().dump(), "{}");
  EXPECT_EQ(plc.accepted, 2);
}

}  // namespace
}  // namespace cuttle::testing
