# Nodes of 8 A100s on NVLink, with a 200 Gb/s NIC for each.
device: a100
network:
  - {topology: switch, size: 8, bandwidth: 300 GB/s, latency: 1 us}
  - {topology: switch, size: auto, bandwidth: 200 Gb/s, latency: 5 us}
remote_memory: {bandwidth: 32 GB/s, latency: 2 us}
