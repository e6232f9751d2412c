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
# Fitted to measured servers; see docs/accuracy.md.
devices:
  hopper:
    efficiency: {matmul: 0.667, attention: 0.8, memory: 0.759, grouped: 0.7, packed: 0.44, product_memory: 1, fp4_memory: 0.9, grouped_memory: 0.996}
    grouped_ramp: 50.7
    launch_time: 1.3 us
    communication_launch_time: 0.831 us
    attention_setup_time: 7.39 us
    serving: {step_time: 808 us, sequence_time: 0.929 us, launch_time: 13.4 us, request_time: 9.13 ms, token_time: 1.6 us}
  blackwell:
    parameters: {expert_precision: fp8}
    efficiency: {matmul: 0.464, attention: 0.395, memory: 0.947, fp4: 0.612, grouped: 0.9, product_memory: 0.773, fp4_memory: 0.673, grouped_memory: 1}
    launch_time: 1.3 us
    communication_launch_time: 1.69 us
    attention_setup_time: 10.1 us
    serving: {step_time: 116 us, sequence_time: 10.2 us, launch_time: 45.5 us, request_time: 8.18 ms, token_time: 2.29 us}
  # Products and memory follow aiconfigurator's kernels on the RTX PRO 6000. The rest is assumed.
  blackwell-rtx: &cards
    efficiency: {matmul: 0.9, attention: 0.6, memory: 0.95, narrow: 0.9, grouped: 0.7}
    launch_time: 1.5 us
    communication_launch_time: 2 us
    attention_setup_time: 6 us
    serving: {step_time: 300 us, sequence_time: 2 us, launch_time: 25 us, request_time: 8 ms, token_time: 2 us}
  ada: *cards
