# NVIDIA H200 SXM.
memory: 141 GiB
memory_bandwidth: 4800 GB/s
peak_flops:
  bf16: 989 TFLOP/s
  fp16: 989 TFLOP/s
  tf32: 494.5 TFLOP/s
  fp32: 67 TFLOP/s
  fp8: 1979 TFLOP/s
  int8: 1979 TFLOP/s
efficiency: {matmul: 0.59, attention: 0.2, convolution: 0.47, memory: 0.6, narrow: 0.88}
units: 132
matmul_ramp: 256
attention_ramp: 512
communication_share: 0.16
launch_time: 3 us
communication_launch_time: 7 us
