#include "etforge/system/kernel_table.h"

#include <cmath>
#include <set>

#include <fmt/format.h>

#include "etforge/cost/kernel_lookup.h"
#include "etforge/search/layouts.h"
#include "etforge/search/sweep.h"
#include "etforge/system/measured_kernels.h"
#include "etforge/system/system_file.h"
#include "support/catch.h"
#include "support/environment.h"
#include "support/models.h"
#include "support/sets.h"

namespace etforge::test {
namespace {

// An H100 with tables, each of which is given by its text.
struct WithTables {
  explicit WithTables(const std::vector<std::string>& texts, const std::string& name = "table.csv",
                      const std::string& choices = {}, std::string_view precision = {}) {
    const Scratch scratch;
    KernelTables tables;
    for (const std::string& text : texts)
      tables.push_back(KernelTable::read(scratch.write(name, text) + choices, {}));
    system.kernels = MeasuredKernels::choose(tables, system, precision, warnings);
  }

  // In microseconds.
  KernelTime product(double m, double n, double k, DataType dtype = DataType::kBf16) const {
    const KernelShape shape = KernelShape::product({.dtype = dtype}, 1, m, n, k);
    const KernelTime found =
        system.kernels ? look_up(shape, system).value_or(KernelTime()) : KernelTime();
    return {found.time / 1000, found.basis};
  }

  System system = find_bundled_system("dgx-h100").value();
  Diagnostics warnings;
};

std::string refusal_of(const std::string& text, const std::string& choices = {}) {
  try {
    const WithTables accepted({text}, "table.csv", choices);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

Json answer_of(const std::string& arguments, const Scratch& scratch) {
  const Outcome outcome = run("etforge " + arguments + " --json", scratch);
  INFO(arguments << outcome.err);
  REQUIRE(outcome.status == 0);
  return Json::parse(outcome.out, arguments);
}

double share_of(const Json& answer, std::string_view basis) {
  return std::stod(answer["compute_share_by_basis"][basis].text());
}

// The times in microseconds of a small model's attention kernels, or 0 where no row gives them.
std::set<double> attention_times(const std::string& model, const std::string& settings,
                                 const std::string& table) {
  InputOptions options = options_for(1, settings);
  options.kernel_tables = {KernelTable::read(table, {})};
  const Input input = Input::load(model, options);
  const System system = input.without_network();
  const Graph& graph = input.set.graph(0);
  std::set<double> times;
  for (const Node& node : graph.nodes) {
    const Annotations notes = Annotations::decode(graph.extras(node));
    if (notes.op != OperatorClass::kAttention) continue;
    const auto [time, basis] = kernel_time(graph, node, notes, system);
    times.insert(basis == Basis::kMeasured ? time / 1000 : 0);
  }
  return times;
}

}  // namespace

TEST_CASE("kernel table: rows are measured, their range interpolated, and the rest left") {
  const WithTables h100(
      {"m,n,k,time_us\n4096,4096,4096,300\n16384,4096,4096,1200\n"
       "1,4096,4096,14\n1,4096,4096,90\n1,4096,4096,15\n"});
  CHECK(h100.product(4096, 4096, 4096).time == 300);
  CHECK(h100.product(4096, 4096, 4096).basis == Basis::kMeasured);
  CHECK(h100.product(1, 4096, 4096).time == 15);
  CHECK(h100.product(8192, 4096, 4096).time == Approx(600).epsilon(0.02));
  CHECK(h100.product(8192, 4096, 4096).basis == Basis::kInterpolated);
  // Reading the weights still decides the time here, where a straight line on logarithmic scales
  // would give 52.
  CHECK(h100.product(32, 4096, 4096).time < 20);
  CHECK(h100.product(16385, 4096, 4096).basis == Basis::kFormula);
  CHECK(h100.product(4096, 4096, 2048).basis == Basis::kFormula);
  CHECK(h100.product(4096, 4096, 4096, DataType::kFp8).basis == Basis::kFormula);
}

TEST_CASE("kernel table: rows that form no full grid") {
  const WithTables gap(
      {"m,n,k,time_us\n4096,4096,4096,300\n4096,16384,4096,1200\n"
       "64,8192,4096,99999\n"});
  CHECK(gap.product(4096, 8192, 4096).time == Approx(600).epsilon(0.02));
  const WithTables diagonal({"m,n,k,time_us\n4096,4096,4096,300\n16384,16384,16384,19200\n"});
  CHECK(diagonal.product(8192, 8192, 8192).time == Approx(2400).epsilon(0.05));
  CHECK(diagonal.product(8192, 8192, 8192).basis == Basis::kInterpolated);
}

TEST_CASE("kernel table: a later table outranks an earlier one, and extends it") {
  const WithTables both(
      {"m,n,k,time_us\n8,64,64,10\n32,64,64,20\n", "m,n,k,time_us\n32,64,64,40\n64,64,64,50\n"});
  CHECK(both.product(8, 64, 64).time == 10);
  CHECK(both.product(32, 64, 64).time == 40);
  CHECK(both.product(16, 64, 64).time == Approx(20).epsilon(0.01));
}

TEST_CASE("kernel table: files as people save them") {
  const std::string text = GENERATE(
      "m\tn\tk\ttime_us\n1024\t64\t32\t1234.5\n",
      "\xEF\xBB\xBFMy kernels,,,\r\n,,,\r\nK, N, M, Time "
      "(\xC2\xB5s),\r\n32,64,\"1,024\",\"1,234.50\",\r\n,,,\r\n",
      "sep=;\nm;n;k;time_ms\n1024;64;32;1,2345\n", "m;n;k;time_us\n1024;64;32;1.234,5\n",
      "m\tn\tk\ttime_us\n1024.0\t64\t32\t1 234,5\n",
      "# m,n,time\nm   n  k  latency_s\n1024  64  32  1.2345E-03\n",
      "note,dtype,m,n,k,time\n\"two\nlines, \"\"quoted\"\"\",torch.bfloat16,1024,64,32,1.2345 ms\n",
      "m,n,k,time_us\n8,8,8,1\nm,n,k,time_us\n1024,64,32,1234.5");
  INFO(text);
  const WithTables saved({text});
  CHECK(saved.product(1024, 64, 32).time == Approx(1234.5));
  CHECK(saved.warnings.empty());
}

TEST_CASE("kernel table: a fault is named") {
  CHECK(refusal_of("m,n,k,time_us\n8,8,8,1\n#VALUE!,8,8,1\n") == Containing{"but it is `#VALUE!`"});
  CHECK(refusal_of("m,n,k,precision,time_us\n8,8,8,fp7,1\n") ==
        Containing{"the unknown dtype `fp7`"});
  CHECK(refusal_of("") == Containing{"has no header"});
  CHECK(refusal_of("m,n,k,time_us\n") == Containing{"has no row that can be used"});
  CHECK(refusal_of("m,n,time_us\n1,1,1\n") == Containing{"has no column `k`"});
  CHECK(refusal_of("m,n,k,time_us\n\n1,0,1,1\n") == Containing{"line 3: `n` must be a whole"});
  CHECK(refusal_of("m,n,k,time_us\n1,1,1,-4\n") == Containing{"`-4` is no time"});
  CHECK(refusal_of("m,n,k,time\n1,1,1,4\n") == Containing{"has no unit"});
  CHECK(refusal_of("m,n,k,time_us\n1,1,1,4,5\n") == Containing{"there are 5 cells"});
  CHECK(refusal_of("m,n,k,time_us\n1,1,1,\"4\n") == Containing{"a quote is never closed"});
  CHECK(refusal_of("m\tn\tk\ttime_us\n1\t1\t1\t4,500\n") == Containing{"decimals or thousands"});
  CHECK(refusal_of("heads,head_dim,tokens,time_us\n1,64,1,4\n") ==
        Containing{"prefill or its decode"});
  CHECK(refusal_of("m,n,k,time_us\n1,1,1,4\n", ":m=2") == Containing{"has no row with m=2"});
  CHECK(refusal_of("m,n,k,time_us\n1,1,1,4\n", ":engin=a") == Containing{"has no column `engin`"});

  const WithTables some({"dtype,m,n,k,time_us\nw4a16,1,1,1,4\nbf16,2,1,1,\nbf16,3,1,1,4\n"});
  CHECK(rendered(some.warnings) == Containing{"line 2 has the unknown dtype `w4a16`"});
  CHECK(rendered(some.warnings) == Containing{"2 rows of"});
}

TEST_CASE("kernel table: choosing a device, an engine and a recipe") {
  const std::string devices = "device,m,n,k,time_us\nB200,8,8,8,1\nNVIDIA H100 80GB HBM3,8,8,8,2\n";
  CHECK(WithTables({devices}).product(8, 8, 8).time == 2);
  CHECK(WithTables({devices}, "a.csv", ":device=b200").product(8, 8, 8).time == 1);
  CHECK(WithTables({"device,m,n,k,time_us\nlab-3,8,8,8,1\n"}).product(8, 8, 8).time == 1);
  const WithTables other({"device,m,n,k,time_us\nB200,8,8,8,1\n"});
  CHECK(other.product(8, 8, 8).basis == Basis::kFormula);
  CHECK(rendered(other.warnings) == Containing{"has rows for B200, but none for the device h100"});

  // The first engine's time would take 137,000 TFLOP/s.
  const std::string engines =
      "engine,m,n,k,time_us\na,4096,4096,4096,1\nb,4096,4096,4096,200\nc,4096,4096,4096,300\n";
  CHECK(WithTables({engines}).product(4096, 4096, 4096).time == 200);
  CHECK(rendered(WithTables({engines}).warnings) == Containing{"a, b and c, of which b is used"});
  const WithTables chosen({engines}, "a.csv", ":engine=a");
  CHECK(chosen.product(4096, 4096, 4096).time == 1);
  CHECK(codes_of(chosen.warnings) == std::vector<std::string>{"beyond-peak"});
  const WithTables own({engines + chosen.system.stack.name + ",4096,4096,4096,400\n"});
  CHECK(own.product(4096, 4096, 4096).time == 400);
  CHECK(own.warnings.empty());

  const std::string recipes = "dtype,m,n,k,time_us\nfp8_block,8,8,8,1\nfp8,8,8,8,2\n";
  CHECK(WithTables({recipes}, "a.csv", "", "fp8-block").product(8, 8, 8, DataType::kFp8).time == 1);
  CHECK(WithTables({recipes}, "a.csv", "", "mxfp8").product(8, 8, 8, DataType::kFp8).time == 2);
}

TEST_CASE("kernel table: a model's attention finds its own row") {
  const Scratch scratch;
  const std::string table =
      scratch.write("attention.csv",
                    "operation,pass,causal,window,heads,kv_heads,head_dim,batch,tokens,time_us\n"
                    "prefill,,,,32,8,128,2,1024,101\nprefill,backward,,,32,8,128,2,1024,102\n"
                    "prefill,,false,,32,8,128,2,1024,103\nprefill,,,256,32,8,128,2,1024,104\n"
                    "prefill,,,,32,32,128,2,1024,105\ndecode,,,,32,8,128,2,1024,106\n"
                    "mla_prefill,,,,128,,,2,1024,107\nmla_decode,,,,128,,,2,1024,108\n"
                    "prefill,,,,128,128,192,2,1024,109\n");
  const auto times = [&](const char* model, const std::string& settings) {
    return attention_times(model, "seq=1024 micro_batch=2 global_batch=2 " + settings, table);
  };
  using Times = std::set<double>;
  CHECK(times("llama-3.1-8b", "layers=1") == Times{101, 102});
  CHECK(times("llama-3.1-8b", "layers=1 kv_heads=32") == Times{105, 0});
  CHECK(times("llama-3.1-8b", "layers=1 mode=prefill window=256") == Times{104});
  CHECK(times("llama-3.1-8b", "layers=1 mode=decode steps=1") == Times{106});
  CHECK(times("deepseek-v3", "layers=4 mode=prefill") == Times{107});
  CHECK(times("deepseek-v3", "layers=4 mode=decode steps=1") == Times{108});
}

TEST_CASE("kernel table: simulate gives each basis its share, and a folder keeps the table") {
  const Scratch scratch;
  scratch.write("job.workload",
                "fn product(m) { compute(flops = 2 * m * 64 * 64, kind = \"matmul\", shape = [1, "
                "m, 64, 64]) }\n"
                "product(64)\nproduct(96)\ncompute(time = 500us)\ncompute(bytes = 100MB)\n");
  scratch.write("t.csv", "m,n,k,time_us\n64,64,64,200\n128,64,64,200\n");
  const std::string job =
      " job.workload --num_npus 2 --set system.device.memory_bandwidth=1000GB/s"
      " --set system.device.efficiency.memory=1 --set system.device.launch_time=0us --kernels "
      "t.csv";
  const Json direct = answer_of("simulate" + job, scratch);
  CHECK(share_of(direct, "measured") == Approx(0.2));
  CHECK(share_of(direct, "interpolated") == Approx(0.2));
  CHECK(share_of(direct, "formula") == Approx(0.1));
  CHECK(share_of(direct, "given") == Approx(0.5));
  CHECK(run("etforge simulate" + job, scratch).out ==
        Containing{"20.0% measured, 20.0% interpolated, 10.0% formula, 50.0% given\n"});
  CHECK(run("etforge simulate" + job + " --timeline t.csv", scratch).status != 0);

  answer_of("generate" + job + " -o out", scratch);
  std::filesystem::remove(scratch / "t.csv");
  CHECK(slurp(scratch / "out/manifest.json") == Containing{MeasuredKernels::kFileName});
  CHECK(answer_of("simulate out", scratch)["step_time_ns"].text() == direct["step_time_ns"].text());
  answer_of("generate out -o out", scratch);
  CHECK(share_of(answer_of("simulate out", scratch), "measured") == Approx(0.2));
  CHECK(share_of(answer_of("simulate out --system dgx-a100", scratch), "measured") == 0);
  answer_of("generate job.workload --num_npus 2 -o out", scratch);
  CHECK(!std::filesystem::exists(scratch.path() / "out" / MeasuredKernels::kFileName));
}

TEST_CASE("kernel table: a sweep's journal knows the table and the choice of rows") {
  const Scratch scratch;
  scratch.write("job.workload",
                "param x = 1\ncompute(flops = 1024, kind = \"matmul\", shape = [1, 8, 8, 8])\n");
  const auto time_with = [&](const std::string& table) {
    const Json answer = answer_of(
        "sweep job.workload --num_npus 1 --vary x=1,2 --journal journal --kernels " + table,
        scratch);
    return answer["results"].items().at(0)["step_time_ns"].text();
  };
  scratch.write("t.csv", "engine,m,n,k,time_us\na,8,8,8,100\nb,8,8,8,200\n");
  CHECK(time_with("t.csv:engine=a") == "100000");
  CHECK(time_with("t.csv:engine=b") == "200000");
  scratch.write("t.csv", "engine,m,n,k,time_us\na,8,8,8,300\n");
  CHECK(time_with("t.csv:engine=a") == "300000");
}

TEST_CASE("kernel table: a sweep's lower bounds hold for kernels far quicker than the formula") {
  const Scratch scratch;
  SweepOptions options{
      .input = options_for(4,
                           "hidden=256 heads=4 vocab=4096 seq=512 layers=4 global_batch=4 cp=1 "
                           "recompute=none cuda_graphs=full_iteration"),
      .variations = {Variation::parse("layout=auto")}};
  options.input.compile("gpt2");
  const auto bounds = [&] {
    std::map<Settings, Nanoseconds> least;
    LayoutQueue queue("gpt2", options.input, EngineKind::kBuiltin);
    while (const std::optional<Configuration> each = queue.next())
      least[each->settings] = each->least_time;
    return least;
  };
  const std::map<Settings, Nanoseconds> by_formula = bounds();
  options.input.kernel_tables = {KernelTable::read(
      scratch.write("t.csv", "m,n,k,time_us\n1,1,1,0.01\n8192,8192,8192,0.01\n"), {})};
  const std::map<Settings, Nanoseconds> by_table = bounds();
  options.best = 0;
  const SweepResult all = sweep("gpt2", options);
  REQUIRE(all.results.size() > 5);
  for (const SweepResult::Row& row : all.results) {
    CHECK(by_table.at(row.settings) <= row.trial.step_time());
    CHECK(by_table.at(row.settings) < by_formula.at(row.settings));
  }
}

TEST_CASE("kernel table: the published tables work as they are") {
  const auto shared = shared_dir();
  if (!shared) return;
  std::string tables;
  for (const auto& entry : std::filesystem::directory_iterator(*shared / "serving/kernels")) {
    if (entry.path().extension() == ".tsv") tables += " --kernels '" + entry.path().string() + "'";
  }
  const Outcome outcome =
      run("etforge simulate llama-3.1-8b --num_npus 1 --system dgx-h200 --set mode=prefill "
          "--set seq=4096 --set global_batch=1 --json" +
              tables,
          Scratch());
  CHECK(outcome.out + outcome.err == Containing{"moe.tsv is not used"});
  CHECK(outcome.out + outcome.err == Containing{"all-reduce.tsv is not used"});
  const Json answer = Json::parse(outcome.out, "");
  CHECK(share_of(answer, "measured") > 0.05);
  CHECK(share_of(answer, "interpolated") > 0.6);
}

TEST_CASE("kernel table: sizes that are taken out of a published table are found again") {
  const auto shared = shared_dir();
  if (!shared) return;
  const auto whole = KernelTable::read(
      (*shared / "serving/kernels/gemm.tsv").string() + ":device=H100,dtype=bf16", {});
  std::string text = "m,n,k,time_ns\n";
  std::vector<KernelRow> held_out;
  for (const KernelRow& row : whole->parts.at(0).series->rows) {
    const auto [one, batch, k, n, m] = row.sizes;
    if (n == 3072 || n == 10240 || k == 7168 || m == 4096 || m == 128) {
      held_out.push_back(row);
    } else {
      text += fmt::format("{},{},{},{}\n", m, n, k, row.time);
    }
  }
  const WithTables thinned({text});
  double error = 0;
  for (const auto& [sizes, time] : held_out)
    error += std::abs(1000 * thinned.product(sizes[4], sizes[3], sizes[2]).time / time - 1);
  CHECK(error / static_cast<double>(held_out.size()) < 0.06);
}

}  // namespace etforge::test
