#include "etforge/base/json.h"
#include "support/catch.h"
#include "support/pages.h"
#include "support/proto_trace.h"

namespace etforge::test {
namespace {

constexpr const char* kTimeline = "document.querySelector('#timeline')";

// On the timeline of one rank that only computes. Its labels take 150 pixels.
Browser::Point at_share_of_time(Browser& browser, double share) {
  const Browser::Point left = browser.point_in(kTimeline, 0, 0.8);
  const Browser::Point right = browser.point_in(kTimeline, 1, 0.8);
  return {left.x + 150 + share * (right.x - left.x - 150), left.y};
}

std::string picture_of(Browser& browser, const std::string& canvas) {
  return browser.evaluate("document.getElementById('" + canvas + "').toDataURL()");
}

}  // namespace

TEST_CASE("the browser of the tests notices errors and requests") {
  if (!has_program("chromium")) return;
  const Scratch scratch;
  Browser browser;
  browser.open(scratch.write("noisy.html", "<img src=missing.png><script>undefinedName</script>"));
  CHECK(browser.requests() == std::vector{"file://" + (scratch / "missing.png")});
  CHECK(Json::array(browser.complaints()).dump() == Containing{"undefinedName is not defined"});
}

TEST_CASE("a report's timeline zooms, moves and tells what is under the pointer") {
  if (!has_program("chromium")) return;
  const Scratch scratch;
  scratch.write("w.workload", "for i in 0..100 { compute(\"part {i}.\", time = 1 ms) }");
  Browser browser;
  open_page_of("report w.workload --num_npus 1", browser, scratch);
  const auto under = [&](double share) { return hover(browser, at_share_of_time(browser, share)); };
  CHECK(browser.text_of("#visible-time") == "all 100 ms");
  CHECK(under(0.105) == Containing{"part 10.\nStart\n10 ms\nDuration\n1 ms"});
  CHECK(under(0.905) == Containing{"part 90."});

  // To a quarter, about the pointer.
  const std::string whole = picture_of(browser, "timeline");
  browser.wheel(at_share_of_time(browser, 0.505), -480);
  CHECK(browser.becomes_true("document.querySelector('#visible-time').value.includes('from')"));
  CHECK(under(0.505) == Containing{"part 50."});
  CHECK(browser.text_of("#visible-time") == Containing{"25 ms from 37."});
  CHECK(under(0.905) == Containing{"part 60."});
  CHECK((picture_of(browser, "timeline") != whole));

  browser.drag(at_share_of_time(browser, 0.905), at_share_of_time(browser, 0.105));
  CHECK(under(0.105) == Containing{"part 60."});
  browser.click_button("Fit");
  CHECK(browser.text_of("#visible-time") == "all 100 ms");
  CHECK((picture_of(browser, "timeline") == whole));

  browser.click(browser.point_in("document.querySelector('.columns input')", 0.5, 0.5));
  browser.type("PART 77");
  browser.click_button("part 77.");
  CHECK(browser.text_of("#visible-time") == "5 ms from 75 ms");
  check_quiet(browser);
}

TEST_CASE("a search in the timeline shows its hit, even in a distant row that is compact") {
  if (!has_program("chromium")) return;
  const Scratch scratch;
  scratch.write("w.workload", R"(
    compute("first", time = 1 ms)
    if rank == 90 or rank == 95 { async "side" { compute("needle {rank}", time = 1 us) } }
    for i in 0..20 { compute("hay", time = 1 ms) })");
  Browser browser;
  open_page_of("report w.workload --num_npus 96 --timeline_ranks all", browser, scratch);
  const auto check_shown = [&](const std::string& rank) {
    const std::string details = tooltip_text(browser);
    CHECK(details == Containing{"needle " + rank + "\nOn\nRank " + rank});
    CHECK(browser.text_of("#visible-time") == Containing{"5 µs from"});
    for (const char* part : {".cursor", "#tooltip", ".search input"})
      CHECK(is_in_view(browser, part));
    // What is drawn inside the frame is the node, and no control covers it.
    const std::string middle = browser.evaluate(
        "((box) => `[${box.x + box.width / 2}, ${box.y + box.height / 2}]`)"
        "(document.querySelector('.cursor').getBoundingClientRect())");
    const Json point = Json::parse(middle, "a point");
    CHECK(hover(browser, {*point.items()[0].as_double(), *point.items()[1].as_double()}) ==
          Containing{"needle " + rank + "\nStart"});
    browser.move_to({1, 1});
  };
  for (const int width : {1280, 360}) {
    INFO(width);
    browser.open(scratch / "page.html", width);
    CHECK(browser.text_of("[aria-label=Rows] [aria-pressed=true]") == "Compact");
    tab_to(browser, ".search input");
    for (const char key : std::string("NEEDLE")) browser.press(std::string(1, key));
    CHECK(browser.text_of("#hits") == "1 of 2");
    check_shown("90");
    browser.press("Enter");
    CHECK(browser.text_of("#hits") == "2 of 2");
    check_shown("95");
    browser.press("Enter", true);
    check_shown("90");

    tab_to(browser, "#found-nodes tr:last-child button");
    browser.press("Enter");
    check_shown("95");
    browser.press("ArrowUp");
    CHECK(tooltip_text(browser) == Containing{"hay\nOn\nRank 95"});
    browser.press("p");
    CHECK(tooltip_text(browser) == Containing{"first\nOn\nRank 95"});
  }
  tab_to(browser, ".columns input");
  browser.type("nothing");
  browser.press("Enter");
  CHECK(browser.text_of("#hits") == "0 hits");
  CHECK(tooltip_text(browser).empty());
  check_quiet(browser);
}

TEST_CASE("a model's report has working controls, also in the dark") {
  if (!has_program("chromium")) return;
  const Scratch scratch;
  Browser browser;
  open_page_of("report mixtral-8x7b --num_npus 256 --set layers=4 --set tp=2 --set ep=8 --set pp=2",
               browser, scratch);
  const auto repaints = [&](const std::string& canvas, const std::string& button) {
    const std::string before = picture_of(browser, canvas);
    browser.click_button(button);
    return picture_of(browser, canvas) != before;
  };
  CHECK(browser.text_of(".legend") == Containing{"forward\nbackward"});
  CHECK(repaints("timeline", "Operator"));
  CHECK(browser.text_of(".legend") == Containing{"matmul\nattention"});
  CHECK(repaints("timeline", "Compact"));
  CHECK(hover(browser, browser.point_in(kTimeline, 0.01, 0.9)) == Containing{"Stage 1 · rank 128"});
  CHECK(hover(browser, browser.point_in("document.querySelector('#memory')", 0.5, 0.5)) ==
        Containing{"optimizer"});
  CHECK(repaints("traffic", "First 64"));
  CHECK(repaints("traffic", "ep"));
  // The cells of this map are 7.5 pixels wide, and begin at (50, 22).
  const Browser::Point corner = browser.point_in("document.querySelector('#traffic')", 0, 0);
  CHECK(hover(browser, {corner.x + 61, corner.y + 26}) == Containing{"From rank 0 to rank 1\ntp"});

  browser.evaluate("window.light = document.querySelector('#timeline').toDataURL()");
  const Json dark = Json::object({{"name", "prefers-color-scheme"}, {"value", "dark"}});
  browser.call("Emulation.setEmulatedMedia",
               Json::object({{"features", Json::array(std::vector{dark})}}));
  CHECK(browser.becomes_true("document.querySelector('#timeline').toDataURL() != light"));
  check_quiet(browser);
}

TEST_CASE("a scenario's report shows the load on its fabric's tiers") {
  if (!has_program("chromium")) return;
  const Scratch scratch;
  scratch.write("s.yml",
                "fabric: fat-tree\njobs: [{input: collective, num_npus: 64}, {input: collective, "
                "num_npus: 16}]");
  Browser browser;
  open_page_of("report s.yml", browser, scratch);
  CHECK(hover(browser, browser.point_in("document.querySelector('#fabric')", 0.3, 0.5)) ==
        Containing{"leaf-spine"});
  check_quiet(browser);
}

TEST_CASE("a name stays text in a page") {
  if (!has_program("chromium")) return;
  const Scratch scratch;
  const std::string markup = "</script><b>";
  const std::string name = markup + "<!--<script>\u2028&amp;{document}\"\\";
  ProtoTrace trace = ProtoTrace::from_text("id=1 type=COMP_NODE name=x us=1000");
  trace.nodes.at(0).set_name(name + "?");
  std::string bytes = trace.bytes();
  bytes[bytes.find(name) + name.size()] = '\xFF';
  scratch.write("<b>.0.et", bytes);
  scratch.write("w.workload", "param text = \"\"\nasync \"" + markup +
                                  "\" { all_reduce(1 MiB, over = world.named(\"" + markup +
                                  "\")) }");
  scratch.write("stuck.workload", "recv(1, from = world.next, name = \"" + markup + "\")");
  Browser browser;
  const auto check_text = [&](const std::string& selector, const std::string& expected) {
    CHECK(browser.evaluate("document.querySelector('" + selector + "').textContent") ==
          Containing{expected});
    CHECK(browser.evaluate("document.querySelectorAll('b').length") == "0");
    CHECK(browser.evaluate("document.scripts.length") == "2");
  };

  open_page_of("report '<b>.0.et'", browser, scratch);
  browser.move_to(at_share_of_time(browser, 0.5));
  check_text("#tooltip strong", name + "\uFFFD");
  check_text("#found-nodes", name + "\uFFFD");
  check_text("title", "<b>.0.et");
  open_page_of("report w.workload --num_npus 2 --set 'text=" + markup + "'", browser, scratch);
  check_text("header", "text=" + markup);
  check_text("table", markup);
  open_page_of("report stuck.workload --num_npus 2", browser, scratch, 1);
  check_text(".finding", markup);
  check_text(".verdict", "cannot run");
  check_quiet(browser);
}

TEST_CASE("a comparison's page has its verdict, its differences and both sides' figures") {
  if (!has_program("chromium")) return;
  const Scratch scratch;
  scratch.write("<b>.workload", R"(
    param calls = 1
    compute("</script><b>", flops = 1 TFLOP)
    for i in 0..calls { all_reduce(1 MiB, name = "</script><b>") })");
  const std::string command = "compare '<b>.workload' '<b>.workload' --num_npus 4 ";
  Browser browser;
  open_page_of(command, browser, scratch);
  CHECK(browser.text_of(".verdict.good") == Containing{"the same work and traffic"});

  const std::string differing = command + "--set_b calls=3 --tolerance 1%";
  open_page_of(differing, browser, scratch, 1);
  const Json json =
      Json::parse(run("etforge " + differing + " --json", scratch).out, "the comparison");
  const std::string text = browser.text_of("main");
  CHECK(browser.text_of(".verdict.bad") == json["verdict"].text());
  REQUIRE_FALSE(json["differences"].items().empty());
  for (const Json& difference : json["differences"].items())
    CHECK(text == Containing{difference["text"].text()});
  CHECK(text == Containing{"all_reduce over 4\n1 MiB\n3 MiB\n+200.0%"});
  CHECK(text == Containing{"</script><b>"});
  CHECK(browser.evaluate("document.querySelectorAll('b').length") == "0");
  check_quiet(browser);
}

TEST_CASE("the pages of odd inputs open without a complaint") {
  if (!has_program("chromium")) return;
  const Scratch scratch;
  scratch.write("instant.workload", "compute(\"nothing\", time = 0 ns)");
  Browser browser;
  for (const auto& [input, expected] : std::vector<std::pair<std::string, std::string>>{
           {"instant.workload", "0 ns"},
           {"collective --num_npus 1 --engine astra-model", "1 NPU of"},
           {"gpt2 --num_npus 4 --set pp=2 --engine astra-model", "Peak memory"},
           {"gpt2 --num_npus 4 --max_slices 20", "are merged into"},
           {"llama-3.1-8b --num_npus 1", "The device holds 79.18 GiB (the dashed line)"},
           {"gpt3_1f1b --num_npus 131072", "each of the others does the same as one of these"},
           {"gpt3_1f1b --num_npus 1024 --timeline_ranks 0,1", "leaves out 896 that may differ"}}) {
    INFO(input);
    open_page_of("report " + input, browser, scratch);
    CHECK(browser.text_of("main") == Containing{expected});
    CHECK(browser.text_of("main") != Containing{"NaN"});
    CHECK(browser.text_of("main") != Containing{"undefined"});
    check_quiet(browser);
  }
}

TEST_CASE("the pages of a server and of its sizing have their plots") {
  if (!has_program("chromium")) return;
  const Scratch scratch;
  Browser browser;
  open_page_of("serve llama-3.1-8b --rate 30 --num_requests 300 --output_tokens 1..300", browser,
               scratch);
  CHECK(browser.text_of("main") == Containing{"KV cache in use"});
  CHECK(browser.text_of("main") != Containing{"NaN"});
  CHECK(browser.evaluate("document.querySelectorAll('canvas').length") == "6");
  open_page_of("sweep llama-3.1-8b --num_npus 2 --slo tpot=20ms --num_requests 200", browser,
               scratch);
  CHECK(browser.text_of("main") == Containing{"Throughput against p90 TPOT"});
  CHECK(browser.evaluate("document.querySelectorAll('canvas').length") == "2");
  check_quiet(browser);
}

TEST_CASE("the page of a recorded run opens without a complaint") {
  const auto shared = shared_dir();
  if (!shared || !has_program("chromium")) return;
  const Scratch scratch;
  Browser browser;
  open_page_of("report " + (*shared / "pytorch/public/megatron-tp8").string(), browser, scratch);
  CHECK(browser.text_of("main") == Containing{"Traffic between ranks"});
  CHECK(hover(browser, browser.point_in(kTimeline, 0.01, 0.99)) == Containing{"Rank 7"});
  check_quiet(browser);
}

}  // namespace etforge::test
