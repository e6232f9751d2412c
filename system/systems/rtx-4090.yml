# Machines of 8 RTX 4090s on PCIe 4, with 100 Gb/s Ethernet between them.
device: rtx-4090
network:
  # Assumed: the share and the latency that were measured between RTX PRO 6000s.
  - {topology: switch, size: 8, bandwidth: 32 GB/s, latency: 2 us, efficiency: 0.24, ramp: 15 us}
  # Assumed: one NIC for the eight cards.
  - {topology: switch, size: auto, bandwidth: 12.5 Gb/s, latency: 5 us, efficiency: 0.9, ramp: 50 us}
remote_memory: {bandwidth: 32 GB/s, latency: 2 us}
