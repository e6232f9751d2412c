# SGLang, for serving.
base: pytorch
parameters:
  dispatcher: deepep  # Like it, their exchanges send a token once to each rank.
  popularity: 1       # Real routers favour some experts.
reserve: {context: 1 GiB}
serving:
  max_batch_tokens: 8192
  max_seqs: 2048
  memory_fraction: 0.85
  memory_rule: static
  block_tokens: 1
  mixed_steps: false
  lookahead: true
  output_reserve: 0.7
  least_output_reserve: 0.098
  reserve_steps: 600
  most_reserved_tokens: 4096
# Fitted to measured servers; see docs/accuracy.md.
devices:
  hopper:
    efficiency: {matmul: 0.72, attention: 0.351, memory: 0.939, grouped: 0.547, packed: 0.44, product_memory: 0.756, fp4_memory: 0.9, grouped_memory: 0.995}
    grouped_ramp: 190
    launch_time: 1.47 us
    communication_launch_time: 2.3 us
    attention_setup_time: 6.97 us
    serving: {step_time: 229 us, sequence_time: 1.85 us, launch_time: 81.6 us, request_time: 9.48 ms, token_time: 5.34 us}
  blackwell:
    parameters: {expert_precision: fp8}
    efficiency: {matmul: 0.733, attention: 0.8, memory: 0.939, fp4: 0.753, grouped: 0.564, product_memory: 0.97, fp4_memory: 0.813, grouped_memory: 0.998}
    grouped_ramp: 2060
    launch_time: 1.74 us
    communication_launch_time: 2.26 us
    attention_setup_time: 5.66 us
    serving: {step_time: 222 us, sequence_time: 5.85 us, launch_time: 51.7 us, request_time: 8.69 ms, token_time: 1.92 us}
