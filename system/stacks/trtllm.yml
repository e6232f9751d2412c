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
devices:
  hopper:
    efficiency: {matmul: 0.767, attention: 0.796, memory: 0.838, grouped: 0.7, product_memory: 0.95, fp4_memory: 0.9, grouped_memory: 0.9}
    launch_time: 0.831 us
    communication_launch_time: 1.47 us
    attention_setup_time: 5.07 us
    serving: {step_time: 167 us, sequence_time: 7.54 us, launch_time: 40.3 us, request_time: 6.15 ms, token_time: 1.93 us}
  blackwell:
    parameters: {expert_precision: fp8}
    efficiency: {matmul: 0.858, attention: 0.483, memory: 0.8, fp4: 0.921, grouped: 0.35, product_memory: 0.85, fp4_memory: 0.8, grouped_memory: 0.8}
    launch_time: 1.42 us
    communication_launch_time: 1 us
    attention_setup_time: 1.59 us
    serving: {step_time: 49.6 us, sequence_time: 0.491 us, launch_time: 32.1 us, request_time: 8.53 ms, token_time: 1.78 us}
