base: sglang
parameters: {zero: 1}
host: {launch_time: 20 us}
serving: {memory_rule: free, max_seqs: 8}
devices:
  hopper:
    efficiency: {matmul: 0.65, attention: 0.5}
