device: {base: a100, memory_bandwidth: 1500 GB/s}
network:
  - {topology: fully_connected, size: 2, bandwidth: 100 GB/s, latency: 1 us}
  - {topology: ring, size: auto, bandwidth: 100 Gb/s, latency: 5 us, efficiency: 0.9}
slow_ranks: {1: 20%}
