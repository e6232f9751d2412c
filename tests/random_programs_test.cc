// Properties of the whole path, on seeded random programs. $ETFORGE_SEEDS asks for more of them.
#include <algorithm>
#include <cstdlib>
#include <set>
#include <utility>

#include "etforge/analysis/stats.h"
#include "etforge/base/hash.h"
#include "etforge/base/parallel.h"
#include "etforge/simulator_bridge/checks/astra_checks.h"
#include "etforge/simulator_bridge/lowering/lowering_marks.h"
#include "etforge/verifier/verify.h"
#include "support/catch.h"
#include "support/environment.h"
#include "support/proto_trace.h"
#include "support/random_program.h"
#include "support/sets.h"
#include "support/slot_player.h"

namespace etforge::test {
namespace {

template <typename Check>
void for_random_programs(std::uint64_t usual_count, Check check, bool with_fault = false) {
  const char* asked = std::getenv("ETFORGE_SEEDS");
  const std::uint64_t count = asked ? std::stoull(asked) : usual_count;
  for (std::uint64_t seed = 1; seed <= count; ++seed) {
    const RandomProgram program = random_program(seed, with_fault);
    std::string flags = " --dims " + program.options.shape.dims->to_string() + " --system " +
                        program.options.system;
    for (const auto& [name, value] : program.options.settings)
      flags.append(" --set ").append(name).append("=").append(value);
    INFO("seed " << seed << "," << flags << "\n" << program.text);
    check(program, seed);
  }
}

void generate_well(const RandomProgram& program, const std::string& folder,
                   Target target = Target::kAstraSim) {
  const Diagnostics findings =
      generate(evaluate(program.text, program.options), folder, target, program.options);
  INFO(rendered(findings));
  REQUIRE(!has_errors(findings));
}

RandomProgram unfolded(RandomProgram program) {
  program.options.fold = false;
  return program;
}

void require_same(const std::string& a, const std::string& b) {
  const auto ours = folder_content(a);
  const auto theirs = folder_content(b);
  REQUIRE(ours.size() == theirs.size());
  std::vector<std::string> differing;
  for (const auto& [name, bytes] : ours) {
    if (theirs.at(name) != bytes) differing.push_back(name);
  }
  CAPTURE(differing);
  REQUIRE(differing.empty());
}

// Removes or changes one node that some other rank or node relies on. False if there is none.
bool damage(ProtoTrace& trace, std::uint64_t choice) {
  std::vector<ChakraProtoMsg::Node*> talkers;
  for (ChakraProtoMsg::Node& node : trace.nodes) {
    if (attribute(node, "comm_size") && !attribute(node, "etforge.send_sizes"))
      talkers.push_back(&node);
  }
  if (talkers.empty()) return false;
  ChakraProtoMsg::Node& node = *talkers[choice / 8 % talkers.size()];
  const auto change = [&](std::string_view name, auto how) {
    for (ChakraProtoMsg::AttributeProto& each : *node.mutable_attr()) {
      if (each.name() == name) how(each);
    }
  };
  switch (choice % 6) {
    case 0:
      change("comm_size", [](auto& size) { size.set_int64_val(size.int64_val() + 1); });
      break;
    case 1:
      change("comm_size", [](auto& size) { size.set_double_val(1); });
      break;
    case 2:
      node.set_type(ChakraProtoMsg::COMP_NODE);
      break;
    case 3:
      node.add_data_deps(node.id());
      break;
    case 4:
      node.add_data_deps(1'000'000);
      break;
    default:
      trace.nodes.insert(trace.nodes.end(), 1, node);
  }
  return true;
}

}  // namespace

TEST_CASE("random programs: folded and unfolded give the same files and findings") {
  std::size_t shared_graphs = 0;
  for_random_programs(150, [&](const RandomProgram& program, std::uint64_t seed) {
    const Scratch scratch;
    const Target target = seed % 3 == 0 ? Target::kChakra : Target::kAstraSim;
    const RandomProgram apart = unfolded(program);
    Input input = evaluate(program.text, program.options);
    shared_graphs += input.set.num_npus() - input.set.graphs.size();
    const Diagnostics findings =
        generate(std::move(input), scratch / "folded", target, program.options);
    REQUIRE(rendered(findings) == rendered(generate(evaluate(apart.text, apart.options),
                                                    scratch / "apart", target, apart.options)));
    REQUIRE(!has_errors(findings));
    require_same(scratch / "folded", scratch / "apart");
  });
  CHECK(shared_graphs > 300);
}

TEST_CASE("random programs: folded and unfolded find the same faults") {
  std::set<std::string> seen;
  for_random_programs(
      400,
      [&](const RandomProgram& program, std::uint64_t) {
        const auto findings_of = [](const RandomProgram& each) {
          try {
            return verify(evaluate(each.text, each.options).set, each.options.folding());
          } catch (const Error& error) {
            return Diagnostics{error.diagnostic()};
          }
        };
        const Diagnostics findings = findings_of(program);
        const Diagnostics apart = findings_of(unfolded(program));
        REQUIRE(rendered(findings) == rendered(apart));
        REQUIRE((findings == apart));
        for (const Diagnostic& finding : findings) {
          if (finding.nodes.empty()) continue;
          REQUIRE(finding.location.has_value());
          const std::string call = finding.location->line_text.substr(finding.location->column - 1);
          if (finding.code == code::kUnmatchedSend) REQUIRE(call.starts_with("send("));
          if (finding.code == code::kUnmatchedRecv) REQUIRE(call.starts_with("recv("));
        }
        for (const std::string& code : codes_of(findings)) seen.insert(code);
      },
      true);
  for (const char* code :
       {"deadlock", "needs-buffering", "collective-count", "collective-size", "unmatched-send"})
    CHECK(seen.contains(code));
}

TEST_CASE("random programs: any number of threads gives the same bytes") {
  for_random_programs(40, [](const RandomProgram& program, std::uint64_t) {
    const Scratch scratch;
    for (const std::size_t threads : {1, 7}) {
      const auto pool = allow_threads(threads);
      with_threads(threads, [&] {
        generate(evaluate(program.text, program.options), scratch / std::to_string(threads),
                 Target::kAstraSim, program.options);
      });
    }
    require_same(scratch / "1", scratch / "7");
  });
}

TEST_CASE("random programs: libprotobuf reads back every node") {
  for_random_programs(60, [](const RandomProgram& program, std::uint64_t) {
    const Scratch scratch;
    generate_well(program, scratch / "out", Target::kChakra);
    const TraceSet set = evaluate(program.text, program.options).set;
    const Json groups = Json::parse(slurp(scratch / "out/comm_group.json"), "groups");
    for (Rank rank = 0; rank < set.num_npus(); ++rank) {
      const Graph& graph = set.graph(rank);
      const std::string bytes = slurp(scratch / ("out/" + rank_file_name("workload", rank)));
      const ProtoTrace trace = ProtoTrace::parse(bytes);
      REQUIRE((trace.bytes() == bytes));
      REQUIRE(trace.nodes.size() == graph.size());
      for (NodeIndex i = 0; i < graph.size(); ++i) {
        const Node& ours = graph.nodes[i];
        const ChakraProtoMsg::Node& theirs = trace.nodes[i];
        std::vector<std::uint64_t> parents;
        for (const Dependency edge : graph.parents(i)) parents.push_back(edge.parent());
        bool is_same = theirs.id() == i && theirs.name() == graph.name(ours) &&
                       theirs.type() == static_cast<int>(ours.type) &&
                       std::ranges::equal(theirs.data_deps(), parents);
        if (ours.is_message()) {
          const bool sends = ours.type == NodeType::kSend;
          is_same = is_same &&
                    attribute(theirs, sends ? "comm_dst" : "comm_src")->int32_val() ==
                        graph.peers[ours.link].of(rank) &&
                    std::cmp_equal(attribute(theirs, sends ? "comm_src" : "comm_dst")->int32_val(),
                                   rank) &&
                    std::cmp_equal(attribute(theirs, "comm_size")->int64_val(), ours.bytes);
        } else if (ours.is_collective()) {
          is_same = is_same &&
                    attribute(theirs, "comm_type")->int64_val() == static_cast<int>(ours.kind) &&
                    groups[attribute(theirs, "pg_name")->string_val()].dump() ==
                        Json::array(graph.groups[ours.link].members(rank)).dump();
        }
        if (!is_same) FAIL("rank " << rank << " has " << canonical_text(theirs));
      }
    }
  });
}

TEST_CASE("random programs: a set that is damaged on purpose is caught") {
  for_random_programs(120, [](const RandomProgram& program, std::uint64_t seed) {
    const Scratch scratch;
    generate_well(program, scratch / "out", Target::kChakra);
    REQUIRE(!has_errors(verify(Input::load(scratch / "out", {}).set)));
    const std::string name =
        "out/" + rank_file_name("workload", mix(seed, 1) % program.options.shape.dims->num_npus());
    ProtoTrace trace = ProtoTrace::parse(slurp(scratch / name));
    if (!damage(trace, mix(seed, 2))) return;
    scratch.write(name, trace.bytes());
    const Diagnostics findings = verify(Input::load(scratch / "out", {}).set);
    REQUIRE(has_errors(findings));
    REQUIRE(rendered(findings) ==
            rendered(verify(Input::load(scratch / "out", {.fold = false}).set, {.fold = false})));
  });
}

TEST_CASE("random programs: lowered sets finish under ASTRA-sim's slots, whatever the timing") {
  for_random_programs(100, [](const RandomProgram& program, std::uint64_t seed) {
    const Scratch scratch;
    generate_well(program, scratch / "out");
    for (std::uint64_t timing = 0; timing < 2; ++timing)
      REQUIRE(dry_run_with_resources(scratch / "out", mix(seed, timing)).empty());
    const Input stored = Input::load(scratch / "out", {});
    REQUIRE(!has_errors(verify_for_astra(stored.set, stored.stored_astra_config(), {})));
  });
}

TEST_CASE("random programs: a folder read back is as good as its source") {
  for_random_programs(120, [](const RandomProgram& program, std::uint64_t) {
    const Scratch scratch;
    generate_well(program, scratch / "once");
    generate_well(program, scratch / "plain", Target::kChakra);
    const std::string original =
        measure(evaluate(program.text, program.options).set).to_json().dump();
    for (const char* folder : {"once", "plain"}) {
      REQUIRE(measure(undo_lowering(Input::load(scratch / folder, {}).set)).to_json().dump() ==
              original);
      REQUIRE(!has_errors(generate(Input::load(scratch / folder, {}), scratch / "twice")));
      require_same(scratch / "once", scratch / "twice");
    }
  });
}

TEST_CASE("random programs: the real ASTRA-sim finishes every rank") {
  if (!astra_sim()) return;
  for_random_programs(80, [](const RandomProgram& program, std::uint64_t) {
    const Scratch scratch;
    generate_well(program, scratch / "out");
    const Outcome outcome = run("timeout 60 out/run_astra_sim.sh", scratch);
    INFO(outcome.out.substr(outcome.out.size() - std::min<std::size_t>(outcome.out.size(), 1000))
         << outcome.err);
    REQUIRE(outcome.status == 0);
  });
}

}  // namespace etforge::test
