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
    efficiency: {matmul: 0.782, attention: 0.797, memory: 0.861, grouped: 0.7, product_memory: 0.963, fp4_memory: 0.9, grouped_memory: 0.9}
    grouped_ramp: 200
    launch_time: 0.751 us
    communication_launch_time: 1.63 us
    attention_setup_time: 5.62 us
    serving: {step_time: 150 us, sequence_time: 9.72 us, launch_time: 40.4 us, request_time: 5.96 ms, token_time: 2.08 us}
  blackwell:
    parameters: {expert_precision: fp8}
    efficiency: {matmul: 0.637, attention: 0.685, memory: 0.704, fp4: 0.996, grouped: 0.32, product_memory: 0.992, fp4_memory: 0.727, grouped_memory: 0.874}
    grouped_ramp: 200
    launch_time: 1.35 us
    communication_launch_time: 0.505 us
    attention_setup_time: 0.871 us
    serving: {step_time: 30 us, sequence_time: 0.308 us, launch_time: 31.9 us, request_time: 7.94 ms, token_time: 1.91 us}
