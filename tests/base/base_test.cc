#include "etforge/base/diagnostic_text.h"
#include "etforge/base/files.h"
#include "etforge/base/json.h"
#include "etforge/base/parallel.h"
#include "etforge/base/suggest.h"
#include "support/catch.h"

namespace etforge::test {

using namespace std::string_view_literals;

TEST_CASE("quantities tell bits from bytes, and powers of ten from powers of two") {
  CHECK(parse_quantity("400 Gb/s", measures::kBandwidth) == 50);
  CHECK(parse_quantity("400GB/s", measures::kBandwidth) == 400);
  CHECK(parse_quantity("1 GiB", measures::kBytes) == 1 << 30);
  CHECK(parse_quantity("1.5 us", measures::kTime) == 1500);
  CHECK(parse_quantity("989 TFLOP/s", measures::kFlopRate) == 989'000);
  for (const char* text : {"400", "400 GB", "1,5 GB/s", "nan GB/s", "GB/s", ""})
    CHECK(!parse_quantity(text, measures::kBandwidth));
}

TEST_CASE("quantities may be spelled as in data sheets") {
  for (const char* text : {"400Gbps", "400 Gbit/s", "400 gbps", "50 GBps", "50 GByte/sec",
                           "400,000 Mbps", "0.4\u00A0Tbps", "50 GB / s"}) {
    INFO(text);
    CHECK(parse_quantity(text, measures::kBandwidth).value_or(0) == Approx(50));
  }
  for (const char* text : {"989TFLOPS", "989 TFLOPs", "989 TFlops", "989 TOPS", "989 TFLOPS/s"}) {
    INFO(text);
    CHECK(parse_quantity(text, measures::kFlopRate) == 989'000);
  }
  for (const char* text : {"500\u00B5s", "500 \u03BCs", "500 usec", "0.5 msec"})
    CHECK(parse_quantity(text, measures::kTime) == 500'000);
  CHECK(parse_quantity("64kB", measures::kBytes) == 64'000);
  // Bits or bytes.
  for (const char* text : {"400 GBPS", "400 gb/s"})
    CHECK(!parse_quantity(text, measures::kBandwidth));
}

TEST_CASE("a count may have any form that has one meaning") {
  for (const char* text : {"1024", "1,024", "1_024", "1024.0", "1.024e3"})
    CHECK(parse_count(text) == 1024U);
  for (const char* text : {"1.024", "1.000", "1,24", "10,24", "-1", "0.5", ""})
    CHECK(!parse_count(text));
}

TEST_CASE("text is the same in any encoding and with any line ends") {
  const std::string expected = "\u00E9\U0001F600\nb\n";
  CHECK(decode_text("\xEF\xBB\xBF\u00E9\U0001F600\r\nb\r", "") == expected);
  CHECK(decode_text("\xFF\xFE\xE9\0\x3D\xD8\0\xDE\r\0\n\0b\0\n\0"sv, "") == expected);
  CHECK(decode_text("\xFE\xFF\0\xE9\xD8\x3D\xDE\0\0\n\0b\0\n"sv, "") == expected);
  CHECK(decode_text("\xFF\xFE\0\0a\0\0\0"sv, "") == "a");
  CHECK(decode_text("", "").empty());
  CHECK_THROWS_AS(decode_text("ab\0c"sv, ""), Error);
  CHECK_THROWS_AS(decode_text("\xFF\xFE\0\xDE!\0"sv, ""), Error);
  CHECK_THROWS_AS(decode_text("\xFF\xFE!\0!"sv, ""), Error);
  CHECK(decode_text("caf\xE9", "") == "caf\xE9");
}

TEST_CASE("a long text with characters of several units is decoded whole") {
  std::string utf8;
  std::string utf16 = "\xFF\xFE";
  for (int i = 0; i < 100'000; ++i) {
    utf8 += "\u20AC\U0001F600";
    utf16 += "\xAC\x20\x3D\xD8\0\xDE"sv;
  }
  CHECK((decode_text(utf8, "") == utf8));
  CHECK((decode_text(utf16, "") == utf8));
}

TEST_CASE("JSON keeps any name valid") {
  CHECK(json_quote("a\"\\\n\x01\xFF\u00E9") == "\"a\\\"\\\\\\n\\u0001\\ufffd\u00E9\"");
  const Json document = Json::object(
      {{"big", UINT64_MAX}, {"list", Json::array(std::vector{1.5, 2.0})}, {"none", {}}});
  CHECK(Json::parse(document.dump(), "").dump() == document.dump());
  CHECK_THROWS_AS(Json::parse(std::string(100'000, '['), ""), Error);
}

TEST_CASE("suggestions are made only for near misses") {
  const std::vector<std::string> names = {"all_reduce", "all_gather", "tp"};
  CHECK(suggest("allreduce", names) == "did you mean `all_reduce`?");
  CHECK(suggest("all_gahter", names) == "did you mean `all_gather`?");
  CHECK(suggest("x", names).empty());
  CHECK(suggest_or_list("zebra", names) == "choose from all_reduce, all_gather or tp");
}

TEST_CASE("columns count characters, and ranks are shown as runs") {
  CHECK(locate("f", "a\n\u00E9\u00E9x", 6).column == 3);
  CHECK(format_ranks(std::vector<std::uint32_t>{0, 1, 2, 5, 7, 8}) == "0-2, 5, 7-8");
}

TEST_CASE("a parallel loop throws the error of its lowest index") {
  const auto body = [](std::size_t i) {
    if (i % 100 == 37) throw Error(code::kInternal, std::to_string(i));
  };
  const auto pool = allow_threads(8);
  for (const std::size_t threads : {1, 8})
    CHECK_THROWS_WITH(with_threads(threads, [&] { parallel_for(10'000, body); }), "37");
}

}  // namespace etforge::test
