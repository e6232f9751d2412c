# Pods of TPU v4 chips in a 16x16x16 torus, joined by the data-centre network.
device: tpu-v4
network:
  - {topology: ring, size: 16, bandwidth: 45 GB/s, latency: 1 us}
  - {topology: ring, size: 16, bandwidth: 45 GB/s, latency: 1 us}
  - {topology: ring, size: 16, bandwidth: 45 GB/s, latency: 1 us}
  - {topology: switch, size: auto, bandwidth: 6.25 GB/s, latency: 5 us}
remote_memory: {bandwidth: 16 GB/s, latency: 2 us}
