# Google TPU v4.
memory: 32 GiB
memory_bandwidth: 1200 GB/s
peak_flops:
  bf16: 275 TFLOP/s
  int8: 275 TFLOP/s
efficiency: {matmul: 0.75, attention: 0.5, convolution: 0.55, memory: 0.8, narrow: 0.75}
units: 8
matmul_ramp: 256
attention_ramp: 512
communication_share: 0
launch_time: 1 us
communication_launch_time: 2 us
