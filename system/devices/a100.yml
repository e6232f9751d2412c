# NVIDIA A100 SXM, 80 GB.
memory: 80 GiB
memory_bandwidth: 2039 GB/s
peak_flops:
  bf16: 312 TFLOP/s
  fp16: 312 TFLOP/s
  tf32: 156 TFLOP/s
  fp32: 19.5 TFLOP/s
  int8: 624 TFLOP/s
efficiency: {matmul: 0.8, attention: 0.36, convolution: 0.55, memory: 0.77, narrow: 0.75}
units: 108
matmul_ramp: 256
attention_ramp: 512
communication_share: 0.4
launch_time: 4 us
communication_launch_time: 22 us
