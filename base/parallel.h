#pragma once

#include <cstddef>
#include <functional>
#include <memory>

// All parallelism goes through here, which keeps oneTBB's headers out of ours.
namespace etforge {

// Calls body(i) for every i below `count`. If calls throw, the exception of the lowest i is
// rethrown, so that the error does not depend on the number of threads.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body);

// A stream of items, each in one of `slots` places that the caller keeps. `produce` fills a place,
// or returns false at the end; `work` runs on several at once; `consume` sees them in order.
using PipelineStage = std::function<void(std::size_t slot)>;
void run_pipeline(std::size_t slots, const std::function<bool(std::size_t slot)>& produce,
                  const PipelineStage& work, const PipelineStage& consume);

// How many threads a loop may use here.
std::size_t thread_count();

// Tasks that may start further tasks. They must not throw.
class TaskGroup {
 public:
  TaskGroup();
  ~TaskGroup();
  void run(std::function<void()> task);
  void wait();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Runs `work` with all its loops on this thread, whatever the others do.
void run_serially(const std::function<void()>& work);

// Runs `work` with at most `threads` threads; 0 means one a core. Other calls are not limited.
void with_threads(std::size_t threads, const std::function<void()>& work);

// Lets the whole process use more threads than it has cores, for as long as the result lives.
[[nodiscard]] std::shared_ptr<void> allow_threads(std::size_t threads);

}  // namespace etforge
