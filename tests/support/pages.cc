#include "support/pages.h"

#include "support/catch.h"

namespace etforge::test {

void open_page_of(const std::string& command, Browser& browser, const Scratch& scratch,
                  int status) {
  const Outcome outcome = run("etforge " + command + " -o page.html", scratch);
  INFO(outcome.err);
  REQUIRE(outcome.status == status);
  browser.open(scratch / "page.html");
}

void check_quiet(const Browser& browser) {
  CHECK(Json::array(browser.complaints()).dump() == "[]\n");
  CHECK(Json::array(browser.requests()).dump() == "[]\n");
}

std::string tooltip_text(Browser& browser) {
  return browser.evaluate("document.querySelector('#tooltip:not([hidden])')?.innerText ?? ''");
}

std::string hover(Browser& browser, Browser::Point point) {
  browser.move_to(point);
  return tooltip_text(browser);
}

void tab_to(Browser& browser, const std::string& selector) {
  constexpr int kMostPresses = 100;
  const std::string has_arrived = "document.activeElement.matches(" + json_quote(selector) + ")";
  for (int i = 0; i < kMostPresses; ++i) {
    browser.press("Tab");
    if (browser.evaluate(has_arrived) == "true") return;
  }
  FAIL("Tab does not reach " << selector);
}

bool is_in_view(Browser& browser, const std::string& selector) {
  return browser.evaluate(
             "((box) => box.height > 0 && box.top >= 0 && box.left >= 0 && box.bottom <= "
             "innerHeight + 1 && box.right <= innerWidth)(document.querySelector(" +
             json_quote(selector) + ").getBoundingClientRect())") == "true";
}

}  // namespace etforge::test
