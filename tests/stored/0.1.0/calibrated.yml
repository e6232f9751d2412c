# dgx-a100, fitted to folders/simulated.
device:
  name: a100
  memory: 80 GiB
  memory_bandwidth: 2039 GB/s
  peak_flops:
    bf16: 312 TFLOP/s
    fp16: 312 TFLOP/s
    fp32: 19.5 TFLOP/s
    tf32: 156 TFLOP/s
    int8: 624 TFLOP/s
  efficiency:
    matmul: 1
    attention: 0.36
    convolution: 0.55
    embedding: 0.77
    norm: 0.77
    softmax: 0.77
    dropout: 0.77
    elementwise: 0.77
    loss: 0.77
    routing: 0.77
    optimizer: 0.77
    memory: 0.77
    narrow: 0.75
  units: 108
  matmul_ramp: 256
  attention_ramp: 512
  communication_share: 0.4
  launch_time: 2.939 us
  communication_launch_time: 8.59 us
network:
  - topology: switch
    size: 8
    bandwidth: 300 GB/s
    latency: 1 ns
    efficiency: 0.79
    ramp: 34 us
  - topology: switch
    size: auto
    bandwidth: 25 GB/s
    latency: 2.5 us
    efficiency: 0.95
    ramp: 50 us
remote_memory:
  bandwidth: 32 GB/s
  latency: 2 us
