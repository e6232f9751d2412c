# Racks of 72 GB200 GPUs on NVLink, with an 800 Gb/s NIC for each.
device: gb200
network:
  - {topology: switch, size: 72, bandwidth: 900 GB/s, latency: 1 us}
  - {topology: switch, size: auto, bandwidth: 800 Gb/s, latency: 5 us}
remote_memory: {bandwidth: 64 GB/s, latency: 2 us}
