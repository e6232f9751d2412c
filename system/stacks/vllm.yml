# vLLM, for serving.
base: pytorch
parameters:
  dispatcher: deepep  # Like it, their exchanges send a token once to each rank.
  popularity: 1       # Real routers favour some experts.
reserve: {context: 1 GiB}
serving:
  max_batch_tokens: 8192
  max_seqs: 1024
  lookahead: true
devices:
  hopper:
    efficiency: {matmul: 0.656, attention: 0.8, memory: 0.785, grouped: 0.314, product_memory: 0.95, fp4_memory: 0.9, grouped_memory: 0.85}
    launch_time: 1.24 us
    communication_launch_time: 1.36 us
    attention_setup_time: 12.7 us
    serving: {step_time: 647 us, sequence_time: 1.01 us, launch_time: 20.3 us, request_time: 8.75 ms, token_time: 2.14 us}
  blackwell:
    parameters: {expert_precision: fp8}
    efficiency: {matmul: 0.503, attention: 0.461, memory: 0.809, fp4: 0.518, grouped: 0.953, product_memory: 0.95, fp4_memory: 0.9, grouped_memory: 0.85}
    launch_time: 1.57 us
    communication_launch_time: 4.23 us
    attention_setup_time: 7.28 us
    serving: {step_time: 29.3 us, sequence_time: 1.43 us, launch_time: 45.9 us, request_time: 6.89 ms, token_time: 2.7 us}
  # From the best product and the best read of weights that aiconfigurator measured, and otherwise Hopper's.
  blackwell-rtx: &cards
    efficiency: {matmul: 0.9, attention: 0.6, memory: 0.95, narrow: 0.9, grouped: 0.7}
    launch_time: 1.5 us
    communication_launch_time: 2 us
    attention_setup_time: 6 us
    serving: {step_time: 300 us, sequence_time: 2 us, launch_time: 25 us, request_time: 8 ms, token_time: 2 us}
  ada: *cards
