# TensorRT-LLM, for serving.
base: pytorch
parameters:
  dispatcher: deepep  # Like it, their exchanges send a token once to each rank.
  popularity: 1       # Real routers favour some experts.
reserve: {context: 1 GiB}
serving:
  max_batch_tokens: 8192
  max_seqs: 2048
  memory_rule: free
  block_tokens: 32
  chunked_prefill: false
  lookahead: true
  output_reserve: 1
  least_output_reserve: 1
  balance_steps: 60
# Fitted to measured servers; see docs/accuracy.md.
devices:
  hopper:
    efficiency: {matmul: 0.782, attention: 0.797, memory: 0.861, grouped: 0.7, packed: 0.44, product_memory: 0.963, fp4_memory: 0.9, grouped_memory: 0.9}
    grouped_ramp: 200
    launch_time: 0.751 us
    communication_launch_time: 1.63 us
    attention_setup_time: 5.62 us
    serving: {step_time: 150 us, sequence_time: 9.72 us, launch_time: 40.4 us, request_time: 5.96 ms, token_time: 2.08 us}
  blackwell:
    parameters: {expert_precision: fp8}
    efficiency: {matmul: 0.588, attention: 0.8, memory: 0.725, fp4: 1, grouped: 0.829, product_memory: 1, fp4_memory: 0.685, grouped_memory: 0.858}
    grouped_ramp: 1740
    launch_time: 1.21 us
    communication_launch_time: 2.66 us
    attention_setup_time: 0.792 us
    serving: {step_time: 18.3 us, sequence_time: 0.166 us, launch_time: 31.8 us, request_time: 7.84 ms, token_time: 1.76 us}
