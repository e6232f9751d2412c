// The verifier on inputs whose fate in the real ASTRA-sim is known, and on other tools' traces.
#include <algorithm>

#include "etforge/simulator_bridge/checks/astra_checks.h"
#include "etforge/verifier/verify.h"
#include "support/catch.h"
#include "support/environment.h"
#include "support/proto_trace.h"
#include "support/sets.h"
#include "support/slot_player.h"

namespace etforge::test {
namespace {

using Codes = std::vector<std::string>;

Diagnostics astra_findings(const std::filesystem::path& folder) {
  const Input input = Input::load(folder.string(), {});
  Diagnostics findings = verify_for_astra(input.set, input.stored_astra_config(), {});
  // The reference data is read-only.
  std::erase_if(findings, [](const Diagnostic& finding) {
    return finding.message.find("read-only") != std::string::npos;
  });
  return findings;
}

}  // namespace

TEST_CASE("each input that breaks ASTRA-sim gets its true cause, and the valid ones are repaired") {
  const auto shared = shared_dir();
  if (!shared) return;
  struct Case {
    std::string name;
    Codes causes;
    bool can_be_repaired;
  };
  const std::vector<Case> cases = {
      {"01_collective_order", {"collective-order"}, false},
      {"02_order_race", {"unordered-collectives"}, true},
      {"03_collective_size", {"collective-size"}, false},
      {"04_collective_type_unnoticed", {"collective-kind"}, false},
      {"05_default_group_counter", {"astra-unnamed-group"}, true},
      {"06_group_of_one", {"astra-group-of-one"}, true},
      {"07_rank_not_in_group", {"not-a-member"}, false},
      {"08_group_zero", {"astra-group-name"}, true},
      {"09_pg_name_text", {"unknown-group", "astra-group-name"}, true},
      {"10_unsupported_collective", {"astra-unsupported-collective"}, true},
      {"11_tag_mismatch", {"unmatched-send", "unmatched-recv"}, false},
      {"12_p2p_size_mismatch", {"message-size"}, false},
      {"13_unmatched_send", {"unmatched-send"}, false},
      {"14_missing_dependency", {"missing-dependency"}, false},
      {"15_cycle", {"cycle"}, false},
      {"16_duplicate_id", {"duplicate-id"}, false},
      {"17_tensor_size_zero", {"astra-roofline"}, true},
      {"18_metadata_node", {"astra-node-type"}, true},
      {"19_all_gather_below_splits", {"astra-size"}, true}};
  for (const Case& each : cases) {
    INFO(each.name);
    const auto folder = *shared / "astra-sim/broken" / each.name;
    const Diagnostics findings = astra_findings(folder);
    CHECK(codes_of(findings) == each.causes);
    CHECK(has_errors(findings) == (each.name != "02_order_race"));
    const Scratch scratch;
    REQUIRE(has_errors(generate(Input::load(folder.string(), {}), scratch / "out")) !=
            each.can_be_repaired);
    if (!each.can_be_repaired) continue;
    CHECK(astra_findings(scratch / "out").empty());
    CHECK(dry_run_with_resources(scratch / "out", 1).empty());
    if (std::getenv("ASTRA_SIM"))
      CHECK(run("timeout 60 out/run_astra_sim.sh", scratch).status == 0);
  }
}

TEST_CASE("inputs that ASTRA-sim runs have no error") {
  const auto shared = shared_dir();
  if (!shared) return;
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(*shared / "astra-sim/cases")) {
    if (!entry.is_directory()) continue;
    const Diagnostics findings = astra_findings(entry.path());
    INFO(entry.path() << "\n" << rendered(findings));
    CHECK(!has_errors(findings));
    ++count;
  }
  CHECK(count == 132);
}

TEST_CASE("STAGE's sets get the warning about order, and no error") {
  const auto shared = shared_dir();
  if (!shared) return;
  const Scratch scratch;
  REQUIRE(run("tar xf '" + (*shared / "astra-sim/stage-medium.tar.xz").string() + "'", scratch)
              .status == 0);
  for (const auto& folder : {*shared / "astra-sim/stage-small", scratch.path() / "stage-medium"}) {
    const Diagnostics findings = astra_findings(folder);
    CHECK(codes_of(findings) == Codes{"unordered-collectives", "astra-slot-race"});
    CHECK(!has_errors(findings));
  }
}

TEST_CASE(
    "the real traces of Chakra's converter are read, and their dangling dependencies counted") {
  const auto shared = shared_dir();
  if (!shared) return;
  struct Case {
    std::string name;
    Total nodes;
    std::size_t dangling;
  };
  for (const Case& each : {Case{"chakra-feeder/chakra.0.et.gz", 3664, 1277},
                           Case{"resnet-ddp-crossrun/reference", 18050, 2},
                           Case{"comm-group-2-et", 3268, 0}, Case{"chakra-2023-schema", 2, 0}}) {
    INFO(each.name);
    Input input = Input::load((*shared / "pytorch/public" / each.name).string(), {});
    CHECK(to_decimal(input.set.total_nodes()) == to_decimal(each.nodes));
    CHECK(input.set.graphs[0].dangling.size() == each.dangling);
    CHECK(std::ranges::count(codes_of(verify(input.set)), "missing-dependency") ==
          (each.dangling > 0 ? 1 : 0));
    const Scratch scratch;
    const Diagnostics findings = generate(std::move(input), scratch / "out");
    INFO(rendered(findings));
    REQUIRE(!has_errors(findings));
    CHECK(astra_findings(scratch / "out").empty());
    if (std::getenv("ASTRA_SIM"))
      CHECK(run("timeout 60 out/run_astra_sim.sh", scratch).status == 0);
  }
}

TEST_CASE("et_generator writes what Chakra's Python generator wrote") {
  const auto shared = shared_dir();
  if (!shared) return;
  const Scratch scratch;
  REQUIRE(run("et_generator --num_npus 2 --num_dims 3", scratch).status == 0);
  const auto reference = folder_content((*shared / "pytorch/tools/generator").string());
  CHECK(reference.size() == 28);
  for (const auto& [name, bytes] : reference) {
    INFO(name);
    std::vector<ChakraProtoMsg::Node> theirs = ProtoTrace::parse(bytes).nodes;
    const std::vector<ChakraProtoMsg::Node> ours = ProtoTrace::parse(slurp(scratch / name)).nodes;
    REQUIRE(ours.size() == theirs.size());
    // Its ids ran on from file to file, and it had stopped writing involved_dim.
    const std::uint64_t first_id = theirs[0].id();
    for (std::size_t i = 0; i < ours.size(); ++i) {
      theirs[i].set_id(theirs[i].id() - first_id);
      for (std::uint64_t& parent : *theirs[i].mutable_data_deps()) parent -= first_id;
      if (theirs[i].type() == ChakraProtoMsg::COMM_COLL_NODE)
        *theirs[i].add_attr() = ProtoTrace::from_text("involved_dim=[t,t,t]").nodes[0].attr(0);
      CHECK(canonical_text(ours[i]) == canonical_text(theirs[i]));
    }
  }
}

}  // namespace etforge::test
