#include "support/catch.h"
#include "support/environment.h"

namespace etforge::test {
namespace {

// Installs, moves the result to `moved`, and builds the project in `source` into `outside`.
Outcome build_outside_and_run(const std::string& source, const std::string& commands,
                              const Scratch& scratch) {
  scratch.write("w.workload",
                "async { compute(\"a\", time = 2 us) }; compute(\"b\", time = 1 us); "
                "compute(\"c\", time = 4 us)");
  return run("set -e; build='" + bin_dir().parent_path().string() + "'; source='" + source + R"sh('
      cmake --install "$build" --prefix first >&2; mv first moved; PATH=$PWD/moved/bin:$PATH
      moved/bin/chakra_generator w.workload --num_npus 2 -o out
      cmake -S "$source" -B outside -G Ninja -DCMAKE_PREFIX_PATH="$PWD/moved" \
        -DCMAKE_CXX_FLAGS="$(sed -n 's/^CMAKE_CXX_FLAGS:STRING=//p' "$build/CMakeCache.txt")" >&2
      cmake --build outside >&2
      )sh" + commands,
             scratch);
}

}  // namespace

TEST_CASE("installed elsewhere, the programs work, and an outside project links the feeder") {
  const Outcome outcome = build_outside_and_run(
      "moved/share/doc/etforge/examples/simulator",
      "outside/play_trace out/workload.1.et; for p in moved/bin/*; do $p --version; done | wc -l",
      Scratch());
  INFO(outcome.err);
  CHECK(outcome.out == "1000 ns: b ends\n2000 ns: a ends\n5000 ns: c ends\n11\n");
}

TEST_CASE("completions and the editors' files are installed where their programs look") {
  const Outcome outcome =
      run("set -e; cmake --install '" + bin_dir().parent_path().string() + R"sh(' --prefix p >&2
      cd p/share
      ../bin/etforge completions bash | cmp - bash-completion/completions/etforge
      ../bin/etforge completions zsh | cmp - zsh/site-functions/_etforge
      cmp zsh/site-functions/_etforge zsh/vendor-completions/_etforge
      ls vim/vimfiles/syntax/etforge.vim vim/vimfiles/ftdetect/etforge.vim etforge/editors/vscode/package.json
      )sh",
          Scratch());
  INFO(outcome.err);
  CHECK(outcome.status == 0);
}

TEST_CASE("the installed manual's links lead to installed files") {
  const Outcome outcome =
      run("set -e; cmake --install '" + bin_dir().parent_path().string() + R"sh(' --prefix p >&2
      cd p/share/doc/etforge/docs
      ls -d $(grep -oh '](\.\./[^)#]*' *.md | cut -c 3-)
      )sh",
          Scratch());
  INFO(outcome.err);
  CHECK(outcome.status == 0);
  CHECK(outcome.out.find("../base/codes.h") != std::string::npos);
}

TEST_CASE("an outside project links Chakra's two feeders, and the API") {
  const Outcome outcome = build_outside_and_run((source_dir() / "tests/cli/outside").string(),
                                                "outside/with_v1 v1.et; outside/with_v3 v3.et; "
                                                "outside/api/scale_out collective | cut -d: -f1",
                                                Scratch());
  INFO(outcome.err);
  CHECK(outcome.status == 0);
  CHECK(outcome.out == "n2n1 4096\nn2n1 4096\n1 NPUs\n8 NPUs\n64 NPUs\n");
}

}  // namespace etforge::test
