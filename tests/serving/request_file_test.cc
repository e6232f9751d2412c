#include "etforge/serving/request_file.h"

#include <fmt/format.h>

#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {
namespace {

// Each request's arrival in milliseconds, its lengths and its prefix.
std::string requests_in(const std::string& content) {
  const Scratch scratch;
  const serving::Load load = serving::read_request_file(scratch.write("requests", content), {});
  std::string text;
  for (const serving::Request& request : load.requests) {
    text += fmt::format("{:g}:{}+{}", static_cast<double>(request.arrival) / 1e6,
                        request.input_tokens, request.output_tokens);
    for (const serving::PrefixId id : load.prefix_of(request)) text += fmt::format("#{}", id);
    text += ' ';
  }
  return text;
}

}  // namespace

TEST_CASE("requests: every format, and a table as a spreadsheet saves it, gives the same load") {
  for (const char* content :
       {"arrival_s,input_tokens,output_tokens\n0,1200,7\n1.5,30,1\n",
        "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-12-31 23:59:59.2500000,1200,7\n2024-01-01 "
        "00:00:00.75,30,1\n",
        "TIMESTAMP,ContextTokens,GeneratedTokens\n2024-02-29T12:00:00+02:30,1200,7\n2024-02-29 "
        "09:30:01.5Z,30,1\n",
        "arrived_at,num_prefill_tokens,num_decode_tokens\n11.5,30,1\n10.0,1200,7",
        "\xEF\xBB\xBFOutput Tokens;Input Tokens;Arrival (s)\r\n7;1.200;0\r\n1;30;1,5\r\n;;\r\n",
        "arrival_ms\tinput_tokens\toutput_tokens\n0\t\"1,200\"\t7.0\n1500\t30\t1\n",
        "{\"timestamp\": 500, \"input_length\": 1200, \"output_length\": 7}\n\n"
        "{\"timestamp\": 2000, \"input_length\": 30, \"output_length\": 1, \"hash_ids\": [4]}\n"}) {
    INFO(content);
    CHECK(requests_in(content) == "0:1200+7 1500:30+1 ");
  }
}

TEST_CASE("requests: shared prefixes become equal ids of whole blocks") {
  CHECK(requests_in("input_tokens,output_tokens,shared_prefix_tokens,shared_with\n50,1,0,\n40,1,31,"
                    "0\n64,1,32,1\n") == "0:50+1#0#1#2 0:40+1#0#4 0:64+1#0#4#7#8 ");
  CHECK(requests_in(R"({"input_length": 1100, "output_length": 1, "hash_ids": [9, 8, 7]})"
                    "\n"
                    R"({"input_length": 1024, "output_length": 1, "hash_ids": [9, 3]})"
                    "\n"
                    R"({"input_length": 1024, "output_length": 1, "hash_ids": [5, 8]})") ==
        "0:1100+1#0#1 0:1024+1#0#2 0:1024+1#3#4 ");
}

TEST_CASE("requests: a bad row is named") {
  const std::string header = "arrival_s,input_tokens,output_tokens\n0,5,5\n";
  for (const auto& [content, message] : std::vector<std::pair<std::string, std::string>>{
           {header + "1,0,5\n", "line 3: the number of input tokens must be a whole number from 1"},
           {header + "1,5\n", "line 3: the number of output tokens is missing"},
           {header + "1,5,2.5\n", "line 3: the number of output tokens must be"},
           {header + "-1,5,5\n", "line 3: `-1` is no time of arrival"},
           {header + "nan,5,5\n", "line 3: `nan` is no time of arrival"},
           {header + "1e9,5,5\n", "line 3: it arrives over 100 days after the request on line 2"},
           {header + "1,5,5,5\n", "line 3: there are 4 cells"},
           {"timestamp,input_tokens,output_tokens\n12.5,5,5\n",
            "line 2: `12.5` is no date and time"},
           {"timestamp,input_tokens,output_tokens\n2023-02-30 10:00:00,5,5\n",
            "is no date and time"},
           {"arrival,input_tokens,output_tokens\n1,5,5\n", "does not say its unit"},
           {"input_tokens,output_tokens,shared_prefix_tokens,shared_with\n32,1,0,\n32,1,16,1\n",
            "line 3: the request in shared_with"},
           {"start_time,input_tokens,output_tokens\n1,5,5\n", "does not say its unit"},
           {"input_tokens,output_tokens\n", "has no requests"},
           {"a,b\n1,2\n", "has no header"},
           {"{\"input_length\": 5, \"output_length\": 5}\n{\"input_length\": 5}\n",
            "line 2: the number of output"},
           {"{\"input_length\": 5, \"output_length\": 5}\n{\"input_len", "line 2"}}) {
    INFO(content);
    CHECK_THROWS_WITH(requests_in(content), Catch::Contains(message));
  }
}

TEST_CASE("requests: the published traces are read whole") {
  const auto shared = shared_dir();
  if (!shared) return;
  const auto read = [&](const char* name) {
    return serving::read_request_file(*shared / "serving/requests" / name, {});
  };
  for (const auto& file : std::filesystem::directory_iterator(*shared / "serving/requests"))
    CHECK(read(file.path().filename().c_str()).requests.size() == 2000);
  // Vidur's files are Azure's in another format.
  const serving::Load azure = read("azure-2023-code.csv");
  const serving::Load vidur = read("vidur-splitwise-code.csv");
  CHECK(std::ranges::equal(
      azure.requests, vidur.requests, [](const serving::Request& a, const serving::Request& b) {
        return std::abs(a.arrival - b.arrival) <= 1000 && a.input_tokens == b.input_tokens &&
               a.output_tokens == b.output_tokens;
      }));
}

}  // namespace etforge::test
