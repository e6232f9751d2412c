# NVIDIA B200 SXM.
memory: 180 GiB
memory_bandwidth: 8000 GB/s
peak_flops:
  bf16: 2250 TFLOP/s
  fp16: 2250 TFLOP/s
  tf32: 1125 TFLOP/s
  fp32: 80 TFLOP/s
  fp8: 4500 TFLOP/s
  int8: 4500 TFLOP/s
  fp4: 9000 TFLOP/s
efficiency: {matmul: 0.57, attention: 0.2, convolution: 0.46, memory: 0.6, narrow: 0.98}
units: 148
matmul_ramp: 256
attention_ramp: 512
communication_share: 0.16
launch_time: 3 us
communication_launch_time: 12 us
