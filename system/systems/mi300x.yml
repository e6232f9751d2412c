# Nodes of 8 MI300Xs with a link between every pair, and a 400 Gb/s NIC for each.
device: mi300x
network:
  - {topology: fully_connected, size: 8, bandwidth: 64 GB/s, latency: 1 us}
  - {topology: switch, size: auto, bandwidth: 400 Gb/s, latency: 5 us}
remote_memory: {bandwidth: 64 GB/s, latency: 2 us}
