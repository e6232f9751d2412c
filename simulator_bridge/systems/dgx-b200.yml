# Nodes of 8 B200s on NVLink, with a 400 Gb/s NIC for each.
device: b200
network:
  - {topology: switch, size: 8, bandwidth: 900 GB/s, latency: 1 us}
  - {topology: switch, size: auto, bandwidth: 400 Gb/s, latency: 5 us}
remote_memory: {bandwidth: 64 GB/s, latency: 2 us}
