// Every page works with the keyboard alone, in a narrow window, and offline.
#include "support/catch.h"
#include "support/pages.h"

namespace etforge::test {
namespace {

constexpr int kNarrowWindow = 360;

// The controls that are drawn, but for the buttons of rows, which the arrow keys reach.
constexpr const char* kControls =
    "[...document.querySelectorAll('button:not(.copy), .row:first-child .copy, input, select, "
    "summary, canvas, .scrolls:not(.rows)')].filter((each) => each.checkVisibility() && "
    "(!each.matches('.scrolls') || each.scrollWidth > each.clientWidth))";

void check_fits_its_window(Browser& browser) {
  CHECK(browser.evaluate(
            "document.documentElement.scrollWidth - document.documentElement.clientWidth") == "0");
  CHECK(browser
            .evaluate("[...document.querySelectorAll('.card, .figure')].filter((each) => "
                      "each.scrollWidth > each.clientWidth).map((each) => each.innerText)")
            .empty());
}

// Tab must reach each control in the order of the page, and the keys must explore each chart.
void check_keys_reach_all(Browser& browser) {
  const std::uint64_t count = *parse_unsigned(
      browser.evaluate("(window.controls = " + std::string(kControls) + ").length"));
  REQUIRE(count > 0);
  for (std::uint64_t i = 0; i < count; ++i) {
    browser.press("Tab");
    INFO(browser.evaluate("controls[" + std::to_string(i) + "].outerHTML"));
    REQUIRE(browser.evaluate("controls.indexOf(document.activeElement)") == std::to_string(i));
    CHECK(browser.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid");
    if (browser.evaluate("document.activeElement.tagName") != "CANVAS") continue;
    CHECK(tooltip_text(browser).empty());
    const bool is_timeline = browser.evaluate("document.activeElement.id") == "timeline";
    browser.press(is_timeline ? "ArrowDown" : "ArrowRight");
    const std::string first = tooltip_text(browser);
    browser.press(is_timeline ? "ArrowDown" : "ArrowRight");
    CHECK_FALSE(first.empty());
    CHECK(tooltip_text(browser) != first);
    CHECK(is_in_view(browser, "#tooltip"));
    CHECK(is_in_view(browser, ".cursor:not([hidden])"));
    check_fits_its_window(browser);
  }
}

void check_access(const std::string& command, const Scratch& scratch, int status = 0) {
  Browser browser;
  browser.call("Network.emulateNetworkConditions", Json::object({{"offline", true},
                                                                 {"latency", 0},
                                                                 {"downloadThroughput", -1},
                                                                 {"uploadThroughput", -1}}));
  open_page_of(command, browser, scratch, status);
  check_fits_its_window(browser);
  browser.open(scratch / "page.html", kNarrowWindow);
  CHECK(browser.evaluate("performance.getEntriesByType('resource').length") == "0");
  CHECK(browser.text_of("main") != Containing{"NaN"});
  check_fits_its_window(browser);
  check_keys_reach_all(browser);
  check_quiet(browser);
}

}  // namespace

TEST_CASE("a report works by keyboard, narrow and offline") {
  if (!has_program("chromium")) return;
  check_access("report gpt2 --num_npus 128 --set layers=2 --set tp=2 --set pp=2 --fabric fat-tree",
               Scratch());
}

TEST_CASE("a comparison's page works by keyboard, narrow and offline") {
  if (!has_program("chromium")) return;
  check_access("compare gpt2 gpt2 --num_npus 8 --set_a tp=2 --set_b layers=4 --set_b zero=3",
               Scratch());
}

TEST_CASE("a sweep's page works by keyboard, narrow and offline") {
  if (!has_program("chromium")) return;
  check_access(
      "sweep gpt2 --num_npus 4 --set layers=2 --vary zero=0,3 --vary "
      "system.network.0.bandwidth=100Gb/s:800Gb/s:x2 --vary micro_batch=1,2",
      Scratch());
}

TEST_CASE("a server's page works by keyboard, narrow and offline") {
  if (!has_program("chromium")) return;
  check_access("serve llama-3.1-8b --rate 30 --num_requests 300 --output_tokens 1..300", Scratch());
}

TEST_CASE("a sizing's page works by keyboard, narrow and offline") {
  if (!has_program("chromium")) return;
  check_access("sweep llama-3.1-8b --num_npus 2 --slo tpot=20ms --num_requests 200", Scratch());
}

TEST_CASE("long names do not widen a page") {
  if (!has_program("chromium")) return;
  const Scratch scratch;
  const std::string name(90, 'w');
  scratch.write(name + ".workload",
                "param " + name + " = \"\"\ncompute(\"" + name + "\", time = 1 ms + len(" + name +
                    ") * 1 us)\nall_reduce(1 MiB, over = world.named(\"" + name + "\"))");
  check_access("report " + name + ".workload --num_npus 2", scratch);
  check_access("sweep " + name + ".workload --num_npus 2 --vary " + name + "=a," + name, scratch);
}

}  // namespace etforge::test
