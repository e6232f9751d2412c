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
devices:
  hopper:
    efficiency: {matmul: 0.753, attention: 0.41, memory: 0.95, grouped: 0.361, product_memory: 0.95, fp4_memory: 0.9, grouped_memory: 0.85}
    launch_time: 1.57 us
    communication_launch_time: 1.8 us
    attention_setup_time: 4.91 us
    serving: {step_time: 194 us, sequence_time: 1.77 us, launch_time: 80.8 us, request_time: 10.3 ms, token_time: 5.25 us}
  blackwell:
    parameters: {expert_precision: fp8}
    efficiency: {matmul: 0.482, attention: 0.793, memory: 0.912, fp4: 0.601, grouped: 0.625, product_memory: 0.95, fp4_memory: 0.9, grouped_memory: 0.85}
    launch_time: 1.7 us
    communication_launch_time: 1.98 us
    attention_setup_time: 4.47 us
    serving: {step_time: 198 us, sequence_time: 4.33 us, launch_time: 55.8 us, request_time: 7.15 ms, token_time: 2.01 us}
