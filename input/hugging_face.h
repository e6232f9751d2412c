// `model_type` chooses the family, or else `architectures` does. If the file has:
// - Its shape under `text_config`: that language model is read, and a note says that the vision
//   tower is left out.
// - A class such as `Qwen3Model` or `LlamaForSequenceClassification`: it has that head in place of
//   the logits.
// - No value for a key: the family's default holds, with a note if it is a size. Outside
//   `text_config`, a file without its layers, widths, heads or vocabulary is an error.
// - Layers for multi-token prediction: a note gives the `mtp` that trains them.
// - A `quantization_config` for 8-bit floats or NVFP4: that is the default `precision` of prefill
//   and decode, for all linear layers. `--set precision` or `dtype` overrules it.
// - Another `quantization_config`: a note says that it is not applied.
// - A key that changes no shape, a dropout rate or a dtype: it is passed over. The last two belong
//   to the job.
#pragma once

#include <string>
#include <string_view>

#include "etforge/generator/syntax/source.h"

namespace etforge {

struct ModelConfig {
  Source workload;       // Sets the shape of `transformer`, and imports it.
  Diagnostics warnings;  // For keys that are not known.
};

// From the text of a Hugging Face config.json, which messages call `name`. Throws Error on other
// JSON, and on an architecture or a value that `transformer` cannot honour.
ModelConfig translate_model_config(std::string_view text, const std::string& name);

}  // namespace etforge
