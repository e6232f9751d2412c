#include "etforge/input/hugging_face.h"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace etforge {
namespace {

// These change the values that a model computes, or how it is loaded, but not its shapes or work.
constexpr auto kHarmlessKeys = std::to_array<std::string_view>({"architectures",
                                                                "auto_map",
                                                                "aux_loss_alpha",
                                                                "dtype",
                                                                "ep_size",
                                                                "finetuning_task",
                                                                "gradient_checkpointing",
                                                                "id2label",
                                                                "initializer_range",
                                                                "label2id",
                                                                "max_position_embeddings",
                                                                "max_window_layers",
                                                                "model_type",
                                                                "n_ctx",
                                                                "n_group",
                                                                "norm_topk_prob",
                                                                "output_attentions",
                                                                "output_hidden_states",
                                                                "output_past",
                                                                "output_router_logits",
                                                                "pretraining_tp",
                                                                "reorder_and_upcast_attn",
                                                                "return_dict",
                                                                "routed_scaling_factor",
                                                                "router_aux_loss_coef",
                                                                "router_jitter_noise",
                                                                "scale_attn_by_inverse_layer_idx",
                                                                "scale_attn_weights",
                                                                "scoring_func",
                                                                "seq_aux",
                                                                "task_specific_params",
                                                                "topk_group",
                                                                "torch_dtype",
                                                                "transformers_version",
                                                                "use_cache"});
constexpr auto kHarmlessStarts = std::to_array<std::string_view>({"_", "rope_", "summary_"});
constexpr auto kHarmlessEnds = std::to_array<std::string_view>(
    {"_token_id", "_eps", "_epsilon", "_dropout", "_dropout_prob", "_pdrop"});

bool is_harmless(std::string_view key) {
  return std::ranges::count(kHarmlessKeys, key) > 0 ||
         std::ranges::any_of(kHarmlessStarts,
                             [&](std::string_view start) { return key.starts_with(start); }) ||
         std::ranges::any_of(kHarmlessEnds,
                             [&](std::string_view end) { return key.ends_with(end); });
}

std::string shown(const Json& value) {
  constexpr std::size_t kLongest = 60;
  std::string text = value.dump();
  std::erase_if(text, [](char c) { return c == '\n' || c == ' '; });
  return text.size() > kLongest ? text.substr(0, kLongest) + "..." : text;
}

// Writes the workload, and keeps track of the keys that it has looked at.
class Translator {
 public:
  Translator(const Json& config, const std::string& name) : config_(config), name_(name) {}

  const Json& read(std::string_view key) {
    used_.emplace(key);
    return config_[key];
  }
  void set(std::string_view parameter, std::string_view value) {
    text_ += fmt::format("param {} = {}\n", parameter, value);
  }
  void note(std::string_view text) { notes_ += fmt::format("print(\"note: {}\")\n", text); }

  // Sets the parameter from the key. If that is absent or null, `transformer` keeps its default.
  std::uint64_t optional(std::string_view key, std::string_view parameter) {
    if (read(key).is_null()) return 0;
    const std::optional<std::uint64_t> value = read(key).as_unsigned();
    if (!value || *value > INT32_MAX) refuse(key, "a whole number");
    set(parameter, std::to_string(*value));
    return *value;
  }
  std::uint64_t required(std::string_view key, std::string_view parameter) {
    if (read(key).is_null())
      throw Error(code::kBadModelConfig, fmt::format("{} lacks `{}`", name_, key));
    return optional(key, parameter);
  }
  // The key may be null but must be present, since Hugging Face would use a default of its own.
  void nullable(std::string_view key, std::string_view parameter) {
    if (std::ranges::count(config_.keys(), key) == 0) required(key, parameter);
    optional(key, parameter);
  }
  void flag(std::string_view key, std::initializer_list<std::string_view> parameters,
            bool fallback) {
    if (!read(key).is_null() && read(key).kind() != Json::Kind::kBool) refuse(key, "true or false");
    for (const std::string_view parameter : parameters)
      set(parameter, read(key).is_null() ? Json(fallback).text() : read(key).text());
  }
  // If the key is there, it must have one of these values, written as JSON.
  void expect(std::string_view key, std::initializer_list<std::string_view> values) {
    if (!read(key).is_null() && std::ranges::count(values, shown(read(key))) == 0)
      refuse(key, fmt::format("{}", fmt::join(values.begin(), values.end(), " or ")));
  }
  [[noreturn]] void refuse(std::string_view key, std::string_view honoured) const {
    throw Error(code::kBadModelConfig,
                fmt::format("{}: `{}` is {}, but etforge can honour only {}", name_, key,
                            shown(config_[key]), honoured),
                "a workload of your own can describe any model; `etforge list transformer "
                "--source` is a start");
  }

  ModelConfig finish(std::string_view architecture) && {
    ModelConfig result{
        {name_,
         fmt::format("# {}, from its Hugging Face configuration.\n\n{}\n{}import \"transformer\"\n",
                     architecture, text_, notes_),
         {},
         false}};
    for (std::size_t i = 0; i < config_.keys().size(); ++i) {
      const std::string& key = config_.keys()[i];
      if (used_.contains(key) || is_harmless(key) || config_.items()[i].is_null()) continue;
      result.warnings.push_back(
          as_warning({code::kUnknownKey,
                      fmt::format("{}: the key `{}` is not known for {}, and is left out", name_,
                                  key, architecture),
                      "if it changes the model's shape, so that these traces are wrong, describe "
                      "the model in a workload"}));
    }
    return result;
  }

 private:
  const Json& config_;
  const std::string& name_;
  std::set<std::string, std::less<>> used_;
  std::string text_;
  std::string notes_;
};

void usual_shape(Translator& t) {
  t.required("num_hidden_layers", "layers");
  t.required("hidden_size", "hidden");
  t.required("intermediate_size", "ffn");
  t.required("num_attention_heads", "heads");
  t.required("vocab_size", "vocab");
}

void learned_positions(Translator& t, std::string_view key) {
  constexpr std::uint64_t kUsualSequence = 2048;
  if (t.required(key, "max_positions") < kUsualSequence) t.set("seq", "max_positions");
  t.expect("add_cross_attention", {"false"});
}

void gated_decoder(Translator& t) {
  usual_shape(t);
  t.set("mlp", "\"swiglu\"");
  t.expect("hidden_act", {"\"silu\"", "\"swish\""});
  t.flag("tie_word_embeddings", {"tied_embeddings"}, false);
  for (const Json& type : t.read("layer_types").items()) {
    if (type.text() != "full_attention") t.refuse("layer_types", "\"full_attention\"");
  }
  if (!t.read("quantization_config").is_null())
    t.note("`quantization_config` is not applied; choose the precision with --set dtype");
}

void llama(Translator& t) {
  gated_decoder(t);
  t.optional("num_key_value_heads", "kv_heads");
  t.optional("head_dim", "head_dim");
  t.flag("mlp_bias", {"bias"}, false);
  t.flag("attention_bias", {"qkv_bias", "output_bias"}, false);
}

void mistral(Translator& t) {
  gated_decoder(t);
  t.required("num_key_value_heads", "kv_heads");
  t.optional("head_dim", "head_dim");
  t.nullable("sliding_window", "window");
}

void mixtral(Translator& t) {
  mistral(t);
  t.required("num_local_experts", "experts");
  t.required("num_experts_per_tok", "top_k");
}

void qwen(Translator& t) {
  gated_decoder(t);
  t.required("num_key_value_heads", "kv_heads");
  t.expect("use_sliding_window", {"false"});
  t.read("sliding_window");
}

void qwen2(Translator& t) {
  qwen(t);
  t.optional("head_dim", "head_dim");
  t.set("qkv_bias", "true");
}

void qwen3(Translator& t) {
  qwen(t);
  t.required("head_dim", "head_dim");
  t.set("qk_norm", "true");
  t.flag("attention_bias", {"qkv_bias", "output_bias"}, false);
}

void qwen3_moe(Translator& t) {
  qwen3(t);
  t.required("num_experts", "experts");
  t.required("num_experts_per_tok", "top_k");
  t.required("moe_intermediate_size", "expert_ffn");
  t.expect("decoder_sparse_step", {"1"});
  t.expect("mlp_only_layers", {"[]"});
}

void deepseek_v3(Translator& t) {
  gated_decoder(t);
  t.expect("num_key_value_heads", {t.read("num_attention_heads").text()});
  t.expect("attention_bias", {"false"});
  t.expect("moe_layer_freq", {"1"});
  t.expect("topk_method", {"\"noaux_tc\""});
  t.set("router_bias", "true");
  t.required("n_routed_experts", "experts");
  t.required("num_experts_per_tok", "top_k");
  t.required("moe_intermediate_size", "expert_ffn");
  t.required("n_shared_experts", "shared_experts");
  t.required("first_k_dense_replace", "dense_layers");
  t.required("kv_lora_rank", "kv_lora_rank");
  t.nullable("q_lora_rank", "q_lora_rank");
  t.required("qk_nope_head_dim", "qk_nope_dim");
  t.required("qk_rope_head_dim", "qk_rope_dim");
  t.required("v_head_dim", "v_head_dim");
  if (t.read("num_nextn_predict_layers").as_unsigned().value_or(0) > 0)
    t.note(
        "`num_nextn_predict_layers` is not applied: the multi-token prediction module is left out");
}

void gpt2(Translator& t) {
  t.required("n_layer", "layers");
  t.required("n_embd", "hidden");
  t.optional("n_inner", "ffn");
  t.required("n_head", "heads");
  t.required("vocab_size", "vocab");
  learned_positions(t, "n_positions");
  t.expect("activation_function", {"\"gelu_new\"", "\"gelu\"", "\"gelu_pytorch_tanh\""});
  t.flag("tie_word_embeddings", {"tied_embeddings"}, true);
}

void bert(Translator& t) {
  usual_shape(t);
  learned_positions(t, "max_position_embeddings");
  t.required("type_vocab_size", "token_types");
  t.expect("hidden_act", {"\"gelu\"", "\"gelu_new\""});
  t.expect("position_embedding_type", {"\"absolute\""});
  t.expect("is_decoder", {"false"});
  t.read("tie_word_embeddings");
  t.set("tied_embeddings", "false");
  t.set("causal", "false");
  t.set("head", "\"pooler\"");
  t.note("this is BERT's encoder and pooler; the heads that `architectures` may name are left out");
}

struct Architecture {
  std::string_view name;
  std::string_view model_type;
  void (*translate)(Translator&);
};

constexpr auto kArchitectures = std::to_array<Architecture>({
    {"LlamaForCausalLM", "llama", llama},
    {"MistralForCausalLM", "mistral", mistral},
    {"MixtralForCausalLM", "mixtral", mixtral},
    {"Qwen2ForCausalLM", "qwen2", qwen2},
    {"Qwen3ForCausalLM", "qwen3", qwen3},
    {"Qwen3MoeForCausalLM", "qwen3_moe", qwen3_moe},
    {"DeepseekV3ForCausalLM", "deepseek_v3", deepseek_v3},
    {"GPT2LMHeadModel", "gpt2", gpt2},
    {"BertModel", "bert", bert},
    {"BertForMaskedLM", "bert", bert},
    {"BertForPreTraining", "bert", bert},
});

}  // namespace

bool is_model_config(const Json& json) {
  return !json["architectures"].is_null() || !json["model_type"].is_null();
}

ModelConfig translate_model_config(const Json& config, const std::string& name) {
  const std::vector<Json>& named = config["architectures"].items();
  const std::string& wanted = named.empty() ? config["model_type"].text() : named[0].text();
  const auto key = named.empty() ? &Architecture::model_type : &Architecture::name;
  std::vector<std::string_view> known;
  for (const Architecture& architecture : kArchitectures) {
    known.push_back(architecture.name);
    if (architecture.*key != wanted) continue;
    Translator translator(config, name);
    architecture.translate(translator);
    return std::move(translator).finish(architecture.name);
  }
  throw Error(code::kBadModelConfig,
              fmt::format("{}: the architecture `{}` is not one that etforge knows", name, wanted),
              fmt::format("it knows {}; a workload of your own can describe any other",
                          fmt::join(known, ", ")));
}

}  // namespace etforge
