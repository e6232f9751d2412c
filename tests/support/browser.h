#pragma once

#include <string>
#include <vector>

#include "etforge/base/json.h"
#include "support/environment.h"

namespace etforge::test {

// One tab of a headless Chromium, driven by the DevTools protocol over a pipe. Everything throws if
// the browser fails, or does not answer in two minutes.
class Browser {
 public:
  struct Point {
    double x = 0;
    double y = 0;
  };

  Browser();
  ~Browser();
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;

  Json call(const std::string& method, const Json& parameters = Json::object());
  // Returns once it has loaded, and nothing in it is `aria-busy`.
  void open(const std::string& file, int width = 1280);
  // The value of a JavaScript expression, as text, after all pending frames are drawn.
  std::string evaluate(const std::string& expression);
  // Whether the expression becomes true within a minute.
  bool becomes_true(const std::string& expression);
  std::string text_of(const std::string& selector);

  // Scrolls the element that the expression gives into view. The shares are of its size.
  Point point_in(const std::string& element, double across, double down);
  // These are real input events.
  void move_to(Point point);
  void wheel(Point point, double pixels);
  void drag(Point from, Point to);
  void click(Point point);
  void click_button(const std::string& label);
  void type(const std::string& text);
  // `key` is one character, or a name such as "Tab" or "ArrowLeft".
  void press(const std::string& key, bool with_shift = false);

  std::string clipboard();

  // Console messages, exceptions, and whatever the page's policy blocked.
  const std::vector<std::string>& complaints() const { return complaints_; }
  // The URLs of all requests but those for opened files.
  const std::vector<std::string>& requests() const { return requests_; }

 private:
  void start();
  void stop() const;
  Json receive();
  void take_event(const Json& event);
  void mouse(const char* type, Point point, int buttons);

  Scratch profile_;
  int process_ = -1;
  int socket_ = -1;
  std::string unread_;
  std::uint64_t last_id_ = 0;
  std::string session_;
  std::string url_;
  bool has_navigated_ = false;
  std::vector<std::string> complaints_;
  std::vector<std::string> requests_;
};

}  // namespace etforge::test
