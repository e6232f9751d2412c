# Pods of TPU v5p chips in a 16x20x28 torus, joined by the data-centre network.
device: tpu-v5p
network:
  - {topology: ring, size: 16, bandwidth: 90 GB/s, latency: 1 us}
  - {topology: ring, size: 20, bandwidth: 90 GB/s, latency: 1 us}
  - {topology: ring, size: 28, bandwidth: 90 GB/s, latency: 1 us}
  - {topology: switch, size: auto, bandwidth: 6.25 GB/s, latency: 5 us}
remote_memory: {bandwidth: 16 GB/s, latency: 2 us}
