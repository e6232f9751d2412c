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
    efficiency: {matmul: 0.752, attention: 0.243, memory: 0.946, grouped: 0.522, product_memory: 0.656, fp4_memory: 0.9, grouped_memory: 0.993}
    grouped_ramp: 200
    launch_time: 1.51 us
    communication_launch_time: 1.96 us
    attention_setup_time: 5.4 us
    serving: {step_time: 213 us, sequence_time: 1.8 us, launch_time: 82.7 us, request_time: 9.39 ms, token_time: 5.71 us}
  blackwell:
    parameters: {expert_precision: fp8}
    efficiency: {matmul: 0.501, attention: 0.8, memory: 0.826, fp4: 0.632, grouped: 0.536, product_memory: 0.803, fp4_memory: 1, grouped_memory: 0.926}
    grouped_ramp: 200
    launch_time: 1.56 us
    communication_launch_time: 2.01 us
    attention_setup_time: 4.84 us
    serving: {step_time: 201 us, sequence_time: 7.8 us, launch_time: 53.9 us, request_time: 7.3 ms, token_time: 1.86 us}
