# dgx-h100, fitted to traces.
device:
  name: h100
  memory: 79.18 GiB
  memory_bandwidth: 3350 GB/s
  peak_flops:
    bf16: 989 TFLOP/s
    fp16: 989 TFLOP/s
    fp32: 67 TFLOP/s
    tf32: 494.5 TFLOP/s
    fp64: 67 TFLOP/s
    fp8: 1979 TFLOP/s
    int8: 1979 TFLOP/s
  units: 132
  architecture: hopper
  stack: megatron
  efficiency:
    matmul: 0.679
    attention: 0.4245
    embedding: 0.6268
    norm: 0.9257
    softmax: 0.92
    dropout: 0.92
    elementwise: 0.6841
    loss: 0.9203
    routing: 0.6
    optimizer: 0.92
    scan: 0.2
  launch_time: 3.094 us
network:
  - topology: switch
    size: 2
    bandwidth: 450 GB/s
    latency: 400.3 ns
    efficiency: 0.85
    ramp: 30 us
    reduction_efficiency: 0.6
  - topology: switch
    size: auto
    bandwidth: 50 GB/s
    latency: 2.5 us
    efficiency: 0.95
    ramp: 50 us
remote_memory:
  bandwidth: 64 GB/s
  latency: 2 us
measured: device.efficiency.matmul device.efficiency.attention device.efficiency.embedding device.efficiency.norm device.efficiency.elementwise device.efficiency.loss device.efficiency.optimizer device.launch_time network.0.bandwidth network.0.latency
