# One GPU of an NVIDIA GB200.
memory: 186 GiB
memory_bandwidth: 8000 GB/s
peak_flops:
  bf16: 2500 TFLOP/s
  fp16: 2500 TFLOP/s
  tf32: 1250 TFLOP/s
  fp32: 80 TFLOP/s
  fp8: 5000 TFLOP/s
  int8: 5000 TFLOP/s
  fp4: 10000 TFLOP/s
efficiency: {matmul: 0.54, attention: 0.2, convolution: 0.43, memory: 0.6, narrow: 0.98}
units: 148
matmul_ramp: 256
attention_ramp: 512
communication_share: 0.16
launch_time: 3 us
communication_launch_time: 12 us
