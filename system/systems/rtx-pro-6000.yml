# Machines of 8 RTX PRO 6000s on PCIe 5, with a 400 Gb/s NIC for every two.
device: rtx-pro-6000
network:
  # An all-reduce between two cards reaches 15.3 GB/s in aiconfigurator's measurements.
  - {topology: switch, size: 8, bandwidth: 64 GB/s, latency: 2 us, efficiency: 0.24, ramp: 15 us}
  # Assumed.
  - {topology: switch, size: auto, bandwidth: 200 Gb/s, latency: 2.5 us, efficiency: 0.95, ramp: 50 us}
remote_memory: {bandwidth: 64 GB/s, latency: 2 us}
