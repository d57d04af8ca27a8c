#include <random>

#include <gtest/gtest.h>

#include "drivers/modbus/planner.h"
#include "drivers/modbus/specs.h"
#include "drivers/modbus/status.h"
#include "drivers/modbus/tcp_frame.h"
#include "support/results.h"

namespace cuttle::testing {
namespace {

using namespace modbus;

Json with(Json json, const char* pointer, Json value) {
  json[Json::json_pointer(pointer)] = std::move(value);
  return json;
}

driver::Status entry_for(const Json& described, const Reading& reading) {
  const Spec spec = must(read_spec(modbus_spec({described})));
  return make_status(spec.properties, {&reading, 1}, WallTime(1614834367s))["properties"][0];
}

Bytes random_bytes(std::mt19937& random, std::size_t size) {
  Bytes bytes(size, '\0');
  std::ranges::generate(bytes, [&] { return static_cast<char>(random()); });
  return bytes;
}

TEST(ModbusValues, TravelInEveryByteOrder) {
  struct Case {
    const char* type;
    const char* text;
    std::array<const char*, 4> wire;
  };
  const std::array orders{"BigEndian", "BigEndianSwap", "LittleEndian", "LittleEndianSwap"};
  const std::vector<Case> cases = {
      {"uint16", "258", {"0102", "0102", "0201", "0201"}},
      {"int16", "-100", {"FF9C", "FF9C", "9CFF", "9CFF"}},
      {"uint", "16909060", {"01020304", "02010403", "04030201", "03040102"}},
      {"uint32", "4294967294", {"FFFFFFFE", "FFFFFEFF", "FEFFFFFF", "FFFEFFFF"}},
      {"int", "-2", {"FFFFFFFE", "FFFFFEFF", "FEFFFFFF", "FFFEFFFF"}},
      {"uint64",
       "72623859790382856",
       {"0102030405060708", "0201040306050807", "0807060504030201", "0708050603040102"}},
      {"int64", "-5", {"FFFFFFFFFFFFFFFB", "FFFFFFFFFFFFFBFF", "FBFFFFFFFFFFFFFF", "FFFBFFFFFFFFFFFF"}},
      {"float", "123.456", {"42F6E979", "F64279E9", "79E9F642", "E97942F6"}},
      {"float", "25.5", {"41CC0000", "CC410000", "0000CC41", "000041CC"}},
      {"double", "25.5", {"4039800000000000", "3940008000000000", "0000000000803940", "0000000080004039"}},
      {"hexString", "0a1f", {"0A1F", "0A1F", "0A1F", "0A1F"}}};
  for (const auto& [type, text, wire] : cases) {
    for (std::size_t i = 0; i < orders.size(); ++i) {
      SCOPED_TRACE(fmt::format("{} {}", type, orders[i]));
      const Bytes data = unhex(wire[i]);
      const Json described = with(property("p", type, "Holding", 0, static_cast<int>(data.size() / 2), text),
                                  "/visitor/endianness", orders[i]);
      EXPECT_EQ(entry_for(described, data)["value"], text);
      EXPECT_EQ(must(read_spec(modbus_spec({described}))).writes.at(0).request.substr(6), data);
    }
  }
}

TEST(ModbusValues, AnyBytesSurviveATripThroughText) {
  std::mt19937 random(1);
  for (int i = 0; i < 5000; ++i) {
    const Type type{static_cast<std::uint8_t>(random() % 8)};
    const int count = readable_quantities(Table::holding_registers, type)->least;
    const Layout layout{
        {Table::holding_registers, 0, count}, type, ByteOrder{static_cast<std::uint8_t>(random() % 4)}};
    const Bytes data = random_bytes(random, layout.span.data_size());
    if (const auto text = decode_value(layout, data).text; text != "NaN") {
      ASSERT_EQ(must(encode_value(layout, text)), data) << text;
    }
  }
}

TEST(ModbusValues, CoilsAreWrittenWithExactlyTheirBytes) {
  const std::vector<std::pair<Json, const char*>> cases = {
      {property("p", "boolean", "Coil", 3, 1, "true"), "0F 0003 0001 01 01"},
      {property("p", "hexString", "Coil", 0, 4, "F5"), "0F 0000 0004 01 05"},
      {property("p", "hexString", "Coil", 0, 10, "0502"), "0F 0000 000A 02 0502"},
      {property("p", "hexString", "Coil", 0, 16, "ff00"), "0F 0000 0010 02 FF00"},
      {property("p", "hexString", "Coil", 0, 16, "ff0000"), "0F 0000 0010 02 FF00"},
      {word(10, "500"), "10 000A 0001 02 01F4"}};
  for (const auto& [described, request] : cases) {
    EXPECT_EQ(must(read_spec(modbus_spec({described}))).writes.at(0).request, unhex(request)) << described;
  }
  EXPECT_EQ(slice({Table::coils, 5, 16}, unhex("29 F0"), {Table::coils, 8, 10}), unhex("05 02"));
}

TEST(ModbusStatus, ShowsOperatedValuesAndFailures) {
  const auto operated = [](const Json& described, const char* type, const char* operand) {
    return with(described, "/visitor/orderOfOperations/0", {{"type", type}, {"value", operand}});
  };
  EXPECT_EQ(entry_for(operated(property("t", "float", "Input", 0, 3), "Subtract", "273.15"),
                      unhex("4396 1333 FFFF"))
                .dump(),
            R"({"name":"t","type":"float","value":"300.15","operatedValue":"26.999994",)"
            R"("updatedAt":"2021-03-04T05:06:07Z","quality":"Good"})");
  EXPECT_EQ(entry_for(operated(word(0), "Divide", "10"), unhex("00FA"))["operatedValue"], "25.000000");
  EXPECT_FALSE(entry_for(operated(property("b", "boolean", "Coil", 0), "Add", "1"), unhex("01"))
                   .contains("operatedValue"));
  EXPECT_EQ(entry_for(word(0), std::unexpected(Refusal{Exception::illegal_data_address})).dump(),
            R"({"name":"r0","type":"uint16","updatedAt":"2021-03-04T05:06:07Z","quality":"Bad",)"
            R"x("error":"exception 2 (illegal data address)"})x");

  const Span span{Table::input_registers, 1, 1};
  EXPECT_EQ(read_request(span), unhex("04 0001 0001"));
  const auto scaled = entry_for(operated(property("t", "int16", "Input", 1), "Multiply", "0.1"),
                                parse_read_reply(span, unhex("04 02 012F")));
  EXPECT_EQ(scaled["value"], "303");
  EXPECT_EQ(scaled["operatedValue"], "30.300000");
  for (const auto* misfit : {"04", "84", "03 02 012F", "04 02 01", "04 04 012F", "04 02 012F 00"}) {
    EXPECT_EQ(describe(parse_read_reply(span, unhex(misfit)).error()), "the reply does not fit the request");
  }
}

TEST(ModbusSpec, RefusesPropertiesThatCanNeverWork) {
  const std::vector<std::pair<Json, std::string>> cases = {
      {property("p", "double", "Holding", 0, 3),
       "visitor.quantity: type double in HoldingRegister needs at least 4, not 3"},
      {property("p", "int16", "Input", 0, 2), "visitor.quantity: type int16 in InputRegister needs 1, not 2"},
      {property("p", "hexString", "Coil", 0, 1),
       "visitor.quantity: type hexString in CoilRegister needs at least 2"},
      {property("p", "float", "Input", 0, 126), "visitor.quantity: must be from 1 to 125, not 126"},
      {property("p", "float", "Input", 65535, 2), "visitor.quantity: 2 from offset 65535 runs past"},
      {property("p", "int16", "Input", 65536), "visitor.offset: must be from 0 to 65535"},
      {property("p", "boolean", "Holding", 0), "visitor.register: HoldingRegister cannot hold type boolean"},
      {property("p", "int16", "Coil", 0), "visitor.register: CoilRegister cannot hold type int16"},
      {property("p", "int16", "Input", 0, 1, "1"), "value: only CoilRegister and HoldingRegister"},
      {property("p", "int32", "Holding", 0, 2, "3000000000"), R"(value: "3000000000" is not a whole number)"},
      {property("p", "int32", "Holding", 0, 3, "1"), "value: writing this type needs quantity 2, not 3"},
      {property("p", "boolean", "Coil", 0, 1, "1"), R"(value: "1" is neither true nor false)"},
      {property("p", "hexString", "Holding", 0, 1, "0x12"), R"(value: "0x12" is not 4 hex digits)"},
      {property("p", "hexString", "Coil", 0, 2000, "00"), "value: a write has a quantity of at most 1968"},
      {with(property("p", "int16", "Input", 0), "/visitor/orderOfOperations/0",
            {{"type", "Add"}, {"value", "x"}}),
       R"(visitor.orderOfOperations[0].value: "x" is not a number)"}};
  for (const auto& [described, cause] : cases) {
    const auto message = error_of(read_spec(modbus_spec({word(9, "1"), described}))).message;
    EXPECT_TRUE(message.starts_with(R"(spec.properties["p"].)" + cause)) << message;
  }
}

TEST(ModbusSpec, ReadsItsTargetAndTiming) {
  const Json spec = modbus_spec({with(word(0, "not even a number"), "/readOnly", true)});
  EXPECT_TRUE(must(read_spec(spec)).writes.empty());
  EXPECT_EQ(must(read_spec(with(spec, "/parameters/syncInterval", "-1s"))).sync_interval, 15s);
  EXPECT_EQ(must(read_spec(with(spec, "/parameters/syncInterval", "1ns"))).sync_interval, 10ms);
  EXPECT_EQ(must(read_spec(with(spec, "/parameters", nullptr))).timeout, 10s);
  EXPECT_EQ(must(read_spec(with(spec, "/parameters/timeout", "1h"))).timeout, 1min);
  const Json both = with(spec, "/protocol/rtu/endpoint", "/dev/ttyS0");
  EXPECT_TRUE(read_spec(both));
  EXPECT_TRUE(error_of(read_spec(with(both, "/protocol/tcp", nullptr)))
                  .message.starts_with("spec.protocol.rtu: serial"));
  EXPECT_TRUE(
      error_of(read_spec(modbus_spec({}, 1, "plc"))).message.starts_with("spec.protocol.tcp.endpoint: "));
  EXPECT_EQ(error_of(read_spec(modbus_spec({}, 248))).message,
            "spec.protocol.tcp.workerID: must be from 1 to 247, not 248");
}

TEST(ModbusFrames, SurviveAnyChunking) {
  EXPECT_EQ(encode({0x1234, 7, unhex("03 0000 0001")}), unhex("1234 0000 0006 07 03 0000 0001"));
  std::mt19937 random(2);
  std::vector<TcpFrame> sent;
  Bytes stream;
  for (std::uint16_t i = 0; i < 300; ++i) {
    sent.push_back({i, static_cast<std::uint8_t>(random()), random_bytes(random, 1 + random() % 253)});
    stream += encode(sent.back());
  }
  TcpFrameDecoder decoder;
  std::vector<TcpFrame> received;
  for (std::size_t fed = 0, size = 0; fed < stream.size(); fed += size) {
    size = random() % 2 == 0 ? random() % 4 : random() % 600;
    decoder.feed(std::string_view(stream).substr(fed, size));
    while (auto frame = must(decoder.next())) {
      received.push_back(*frame);
    }
  }
  EXPECT_TRUE(received == sent);
  EXPECT_FALSE(decoder.has_leftovers());
}

TEST(ModbusFrames, DamageNeverInventsBytes) {
  std::mt19937 random(3);
  for (int i = 0; i < 3000; ++i) {
    Bytes damaged =
        encode({1, 1, random_bytes(random, 1 + random() % 6)}) + random_bytes(random, random() % 300);
    damaged[random() % 8] = static_cast<char>(random());
    TcpFrameDecoder decoder;
    decoder.feed(damaged);
    if (const auto frame = decoder.next(); frame && *frame) {
      ASSERT_FALSE((*frame)->pdu.empty());
      ASSERT_TRUE(damaged.starts_with(encode(**frame)));
    }
  }
}

// Every value is in exactly one read, and every read is legal and asks for nothing unwanted.
void expect_sound(const Plan& plan, std::vector<Wanted> wanted) {
  std::vector<Wanted> planned;
  for (const auto& [span, values] : plan) {
    ASSERT_LE(span.count, max_read_count(span.table));
    int covered = span.address;
    for (const Wanted& value : values) {
      ASSERT_TRUE(value.span.table == span.table && value.span.address >= span.address &&
                  value.span.address <= covered);
      covered = std::max(covered, value.span.end());
      planned.push_back(value);
    }
    ASSERT_EQ(covered, span.end());
  }
  std::ranges::sort(planned);
  std::ranges::sort(wanted);
  ASSERT_TRUE(planned == wanted);
}

TEST(ModbusPlanner, PlansStaySoundWhileAHoleIsCornered) {
  std::mt19937 random(4);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  for (int round = 0; round < 200; ++round) {
    std::vector<Wanted> wanted;
    for (int i = below(150); i > 0; --i) {
      const Table table{static_cast<std::uint8_t>(1 + below(4))};
      wanted.push_back(
          {{table, below(200), 1 + below(below(10) == 0 ? max_read_count(table) : 4)}, wanted.size()});
    }
    Plan plan = plan_reads(wanted);
    expect_sound(plan, wanted);
    const int hole = below(200);
    for (std::size_t i = 0; i < plan.size();) {
      const bool refused = plan[i].span.address <= hole && hole < plan[i].span.end();
      i += refused && split_read(plan, i) ? 0 : 1;
    }
    expect_sound(plan, wanted);
  }
}

TEST(ModbusPlanner, FillsReadsWithoutSplittingAValue) {
  std::vector<Wanted> floats;
  for (int address = 0; address < 200; address += 2) {
    floats.push_back({{Table::input_registers, address, 2}, floats.size()});
  }
  const Plan plan = plan_reads(floats);
  ASSERT_EQ(plan.size(), 2);
  EXPECT_EQ(plan[0].span.count, 124);
  EXPECT_EQ(plan[1].span.count, 76);
}

}  // namespace
}  // namespace cuttle::testing
