// The pages of both kinds of sweep: their plots, their table and its commands.
#include <ranges>

#include "support/catch.h"
#include "support/pages.h"

namespace etforge::test {
namespace {

// The cells under a heading of the table, with a space between them.
std::string column_of(Browser& browser, const std::string& heading) {
  return browser.evaluate(
      "((at) => [...document.querySelectorAll('.row')].map((row) => row.cells[at].textContent)"
      ".join(' '))([...document.querySelectorAll('#rows th')].findIndex((th) => th.textContent "
      "=== " +
      json_quote(heading) + "))");
}

void filter_rows(Browser& browser, const std::string& text) {
  browser.evaluate("document.querySelector('[aria-label=\"Filter rows\"]').select()");
  browser.type(text);
}

// Clicks Copy in a row, and returns what the clipboard then holds.
std::string copied_command(Browser& browser, std::size_t row) {
  browser.click(browser.point_in("document.querySelectorAll('.copy')[" + std::to_string(row) + "]",
                                 0.5, 0.5));
  REQUIRE(browser.becomes_true("document.querySelector('#copied').textContent !== ''"));
  CHECK(browser.text_of("#copied") == Containing{"Copied"});
  return browser.clipboard();
}

Json json_of(const std::string& command, const Scratch& scratch) {
  const Outcome outcome = run(command + " --json", scratch);
  INFO(command << '\n' << outcome.err);
  REQUIRE(outcome.status == 0);
  return Json::parse(outcome.out, command);
}

void check_commands_repeat(const std::string& sweep, const std::vector<std::string>& keys,
                           Browser& browser, const Scratch& scratch) {
  INFO(sweep);
  open_page_of("sweep " + sweep, browser, scratch);
  const Json swept = json_of("etforge sweep " + sweep, scratch);
  const std::vector<Json>& rows = swept["results"].items();
  REQUIRE(rows.size() > 1);
  // Otherwise a command could ignore what was varied.
  CHECK(rows.front()[keys[0]].dump() != rows.back()[keys[0]].dump());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::string command = copied_command(browser, i);
    INFO(command);
    const Json alone = json_of(command, scratch);
    for (const std::string& key : keys) CHECK(alone[key].dump() == rows[i][key].dump());
  }
}

}  // namespace

TEST_CASE("a sweep's page has a curve over each setting, with a line for each value of another") {
  if (!has_program("chromium")) return;
  const Scratch scratch;
  scratch.write("w.workload",
                "param size = 1 KiB; param n = 1\ncompute(time = size / 1 KiB * n * 1 us)");
  Browser browser;
  open_page_of("sweep w.workload --num_npus 1 --vary size=1KiB:1GiB:x32 --vary n=1:3", browser,
               scratch);
  CHECK(browser.text_of(".columns") == Containing{"Step time over size"});
  CHECK(browser.text_of(".columns") == Containing{"Step time over n"});
  CHECK(browser.text_of(".legend") == "n\n1\n2\n3");

  // Equal factors are equal distances on both logarithmic axes.
  tab_to(browser, "canvas");
  std::vector<Browser::Point> places;
  for (const std::string size : {"1KiB", "32KiB", "1MiB", "32MiB", "1GiB"}) {
    browser.press("ArrowRight");
    CHECK(tooltip_text(browser) == Containing{"size=" + size + " n=1"});
    places.push_back(browser.point_in("document.querySelector('.cursor')", 0.5, 0.5));
  }
  const auto height = [&] {
    return *parse_double(browser.evaluate("document.querySelector('.cursor').offsetTop"));
  };
  CHECK(places[1].x - places[0].x == Approx(places[4].x - places[3].x).margin(1));
  const double highest = height();
  browser.press("Home");
  const double lowest = height();
  browser.press("ArrowRight");
  CHECK(4 * (lowest - height()) == Approx(lowest - highest).margin(4));
  browser.press("ArrowDown");
  CHECK(tooltip_text(browser) == Containing{"size=32KiB n=2\nStep time\n64 µs"});

  const Browser::Point point = browser.point_in("document.querySelector('.cursor')", 0.5, 0.5);
  browser.press("Escape");
  CHECK(tooltip_text(browser).empty());
  CHECK(hover(browser, point) == Containing{"size=32KiB n=2"});
  browser.click(point);
  CHECK(browser.text_of("#command") ==
        "etforge simulate w.workload --set size=32KiB --set n=2 --num_npus 1");
  CHECK(is_in_view(browser, "#command"));

  tab_to(browser, "select");
  browser.press("End");
  CHECK(browser.text_of(".columns .card") == Containing{"Each point is the best of all"});
  check_quiet(browser);
}

TEST_CASE("a sweep's page marks the front of time against memory") {
  if (!has_program("chromium")) return;
  const Scratch scratch;
  Browser browser;
  const std::string sweep =
      "sweep gpt2 --num_npus 4 --set layers=2 --set global_batch=8 --vary micro_batch=1,2 --vary "
      "recompute=none,full --vary zero=0,3";
  open_page_of(sweep, browser, scratch);
  const Json swept = json_of("etforge " + sweep, scratch);
  const std::vector<Json>& front = swept["front"].items();
  REQUIRE(front.size() > 1);
  REQUIRE(front.size() < swept["results"].items().size());
  tab_to(browser, "[aria-label='Step time against peak memory']");
  for (const Json& row : std::views::reverse(front)) {
    const Json& set = row["set"];
    browser.press("ArrowRight");
    CHECK(tooltip_text(browser) ==
          Containing{"micro_batch=" + set["micro_batch"].text() +
                     " recompute=" + set["recompute"].text() + " zero=" + set["zero"].text()});
  }
  filter_rows(browser, "front");
  CHECK(browser.text_of("#row-count") == std::to_string(front.size()) + " rows, out of 8");
  check_quiet(browser);
}

TEST_CASE("a sweep's table has every row, sorts by amounts and filters by text") {
  if (!has_program("chromium")) return;
  const Scratch scratch;
  scratch.write("w.workload",
                "param size = 1 KiB; param n = 1\nrequire(n != 7, \"seven is unlucky\")\n"
                "compute(time = n * 1 ms + size / 1 MiB * 1 ns)");
  Browser browser;
  open_page_of("sweep w.workload --num_npus 1 --vary size=1GiB,512KiB,2MiB --vary n=1:20", browser,
               scratch);
  CHECK(browser.text_of("#row-count") == "1–25 of 60 rows");
  browser.click_button("Next");
  browser.click_button("Next");
  CHECK(browser.text_of("#row-count") == "51–60 of 60 rows");
  CHECK(column_of(browser, "n") == "18 19 19 19 20 20 20 7 7 7");

  filter_rows(browser, "n=1");
  CHECK(browser.text_of("#row-count") == "3 rows, out of 60");
  browser.click_button("size");
  CHECK(column_of(browser, "size") == "512KiB 2MiB 1GiB");
  browser.click_button("size");
  CHECK(column_of(browser, "size") == "1GiB 2MiB 512KiB");
  filter_rows(browser, "UNLUCKY mib");
  CHECK(column_of(browser, "status") == Containing{"rejected: "});
  CHECK(column_of(browser, "n") == "7");
  filter_rows(browser, "2MiB");
  browser.click_button("step time");
  browser.click_button("step time");
  CHECK(column_of(browser, "n") == "20 19 18 17 16 15 14 13 12 11 10 9 8 6 5 4 3 2 1 7");
  filter_rows(browser, "nothing");
  CHECK(browser.text_of("#row-count") == "0 rows, out of 60");

  // The keys alone turn the pages and copy a command.
  browser.open(scratch / "page.html", 360);
  tab_to(browser, ".copy");
  browser.press("PageDown");
  browser.press("ArrowDown");
  browser.press("Enter");
  CHECK(browser.text_of("#row-count") == "26–50 of 60 rows");
  CHECK(browser.becomes_true("document.querySelector('#copied').textContent !== ''"));
  CHECK(browser.clipboard() ==
        "etforge simulate w.workload --set size=1GiB --set n=10 --num_npus 1");
  CHECK(is_in_view(browser, "#command"));
  browser.press("Tab");
  CHECK(browser.evaluate("document.activeElement.textContent") == "Previous");
  check_quiet(browser);
}

TEST_CASE("a sweep's page says how many rows it leaves out") {
  if (!has_program("chromium")) return;
  const Scratch scratch;
  scratch.write("w.workload", "param n = 1\ncompute(time = n * 1 us)");
  Browser browser;
  open_page_of("sweep w.workload --num_npus 1 --vary n=1:10003 --top 1", browser, scratch);
  CHECK(browser.text_of("#row-count") == "1–25 of 10,000 rows");
  CHECK(browser.text_of("main") == Containing{"leaves out 3 rows"});
  check_quiet(browser);
}

TEST_CASE("the command of a sweep's row gives that row's time") {
  if (!has_program("chromium")) return;
  const Scratch scratch;
  scratch.write("recorded.json",
                slurp(source_dir() / "tests/wild/astra-sim-runs-long/late-kernel.json"));
  scratch.write("own.workload",
                "param host = 1; param scale = 1\ncompute(time = host * scale * 1 ms)");
  Browser browser;
  const std::string model = "gpt2 --set layers=2 --set global_batch=8 ";
  for (const std::string& sweep : std::vector<std::string>{
           model + "--num_npus 4 --set tp=4 --vary tp=1,2 --engine astra-model",
           model + "--num_npus 4 --stack pytorch --vary stack=megatron,pytorch --slow_rank 1=9%",
           model + "--vary num_npus=2,4 --jitter 5% --seed 1 --vary seed=2,3",
           model + "--num_npus 4 --scale matmul=50% --vary scale=attention=10%,attention=90%",
           "recorded.json --host 50% --vary host=0%,100%",
           model + "--num_npus 2 --set cp=1 --vary layout=auto --all --limit 6",
           "collective --num_npus 16 --vary dims=8x2,4x4 --vary system=dgx-a100,dgx-h100",
           "collective --num_npus 8 --vary expand=ring,direct --vary slow_link=0:0-1,3=50%",
           "own.workload --num_npus 20000000 --max_npus 20000000 --vary host=2,3 --vary scale=5"})
    check_commands_repeat(sweep, {"step_time_ns"}, browser, scratch);
  check_quiet(browser);
}

TEST_CASE("the command of a server's row gives that row's figures") {
  if (!has_program("chromium")) return;
  const Scratch scratch;
  Browser browser;
  const std::string model = "llama-3.1-8b --set layers=4 --output_tokens 8..32 ";
  const std::vector<std::string> keys = {"duration_ns", "completed", "ttft_ns", "tpot_ns",
                                         "system"};
  for (const std::string& sweep : std::vector<std::string>{
           model + "--vary concurrency=2,8 --vary system=dgx-a100,dgx-h100 --seed 3",
           model + "--num_npus 3 --prefill_npus 2 --vary prefill.tp=1,2 --vary seed=1,2",
           model + "--num_npus 2 --input_tokens 500 --max_seqs 16 --slo ttft=50ms"})
    check_commands_repeat(sweep, keys, browser, scratch);

  // The runs that the search made on its way have commands too.
  const std::string best = browser.text_of("#row-count");
  browser.click_button("Every run");
  CHECK(browser.text_of("#row-count") != best);
  const Json alone = json_of(copied_command(browser, 0), scratch);
  CHECK(browser.text_of(".opened") == Containing{alone["summary"].text()});
  check_quiet(browser);
}

TEST_CASE("a sweep's values stay text in its page and in a shell") {
  if (!has_program("chromium")) return;
  const Scratch scratch;
  scratch.write("-it's <b>.workload", "param text = \"\"\ncompute(time = len(text) * 1 us)");
  scratch.write("values", "text=</script><b>,a'b  \"c\" $(touch made) `touch made`; \\ * ~ !x\n");
  Browser browser;
  const std::string sweep = "--num_npus 1 --vary \"$(cat values)\" \"./-it's <b>.workload\"";
  check_commands_repeat(sweep, {"step_time_ns"}, browser, scratch);
  CHECK_FALSE(std::filesystem::exists(scratch / "made"));
  CHECK(column_of(browser, "text") == Containing{"</script><b> a'b  \"c\" $(touch made)"});
  CHECK(browser.evaluate("document.querySelectorAll('b').length") == "0");
  open_page_of("sweep llama-3.1-8b --set layers=2 --concurrency 1 --vary 'stack=vllm,</script><b>'",
               browser, scratch);
  CHECK(column_of(browser, "stack") == "vllm </script><b>");
  CHECK(browser.evaluate("document.querySelectorAll('b').length") == "0");
  check_quiet(browser);
}

TEST_CASE("the pages of odd sweeps open without a complaint") {
  if (!has_program("chromium")) return;
  const Scratch scratch;
  scratch.write("w.workload", "param n = 1; param constructor = 0\ncompute(time = n * 1 us)");
  Browser browser;
  for (const std::string sweep :
       {"w.workload --vary n=0", "w.workload --vary n=0,1,1000 --vary constructor=-2,-1",
        "collective --vary size=1MiB,1024KiB", "collective --vary kind=barrier,all_gather",
        "llama-3.1-8b --num_npus 1 --vary seq=128,256",
        "llama-3.1-8b --set layers=2 --output_tokens 1 --vary concurrency=1,2"}) {
    INFO(sweep);
    open_page_of("sweep " + sweep, browser, scratch);
    copied_command(browser, 0);
    for (const char* mistake : {"NaN", "undefined", "Infinity", "could not be drawn"})
      CHECK(browser.text_of("main") != Containing{mistake});
    check_quiet(browser);
  }
}

}  // namespace etforge::test
